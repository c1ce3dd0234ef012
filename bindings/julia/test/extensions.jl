# Loads the extensions against the test doubles in `doubles`, not against CUDA.jl and OpenCL.jl.
# It runs in a process of its own, whose library has the CUDA emulator if that was built.
using CUDA, LinearAlgebra, Mezzo, OpenCL, SparseArrays, Test

include("manual.jl")

"`on` puts an array on the device, and `raw_stream` gives the handle of the task's stream."
function test_arrays(on::Base.Callable, raw_stream::Function, device::String)
    a, b = Float16[1 2; 3 4], Float16[0 1; 1 1]
    A, B, C = on(a), on(b), on(zeros(Float16, 2, 2))
    @test Mezzo.device(A') == device
    @test Mezzo.handle(Mezzo.stream(A)) == raw_stream() && Mezzo.stream(A) == Mezzo.stream(B)
    @test Array(Mezzo.gemm!('N', 'N', 1, A', view(B, :, 2:-1:1), 0, C)) == a' * b[:, 2:-1:1]
    @test Array(Mezzo.gemm('N', 'N', A, B)::typeof(A)) == a * b
    @test Mezzo.dot(A, B) == 9 && Mezzo.dot(on(Float16[]), on(Float16[])) == 0
    @test_throws "overlaps" Mezzo.gemm!('N', 'N', 1, A, B, 0, A)
    @test_throws "is on cpu" Mezzo.axpy!(1, a, A)
    @test Array(Mezzo.gemv('T', on(Float16[300]), on(Float16[300]))) == [Inf]

    # Mezzo's own arrays follow the work from one task's stream to another's.
    own = Mezzo.scal!(2, Mezzo.to(a, Mezzo.stream(A)))
    fetch(Threads.@spawn Mezzo.swap!(own, B))
    @test Array(own) == b && Array(B) == 2a

    S = SparseMatrix{Float16}(sparse(b); device = Mezzo.stream(A))
    @test Array(mul!(C, S, A)) == Array((S * A)::typeof(A)) == b * a
end

@testset "the extensions, against test doubles" begin
    devices = Mezzo.devices()
    @testset "CUDA" begin
        @test !isnothing(Base.get_extension(Mezzo, :MezzoCUDAExt))
        if "cuda:0" in devices && contains(ENV["MEZZO_LIBRARY"], "emulated")
            test_arrays(CuArray, () -> CUDA.stream().handle, "cuda:0")
            given = sparse(Float32[1 0 2; 0 3 0])
            A = SparseMatrix{Float16}(cuSPARSE.CuSparseMatrixCSR(given))
            @test Mezzo.device(A) == "cuda:0" && findnz(A) == ([1, 1, 2], [1, 3, 2], [1, 2, 3])
            x = CuArray(Float16[1, 2])
            @test_throws "task uses cuda:1" fetch(@async (CUDA.device!(1); Mezzo.nrm2(x)))

            mine = Mezzo.borrow("cuda:0", CUDA.stream().handle; owner = CUDA.stream())
            tail = unsafe_wrap(DeviceArray{Float16}, x.first, 1, mine; offset = 2, owner = x)
            @test Mezzo.locate(Mezzo.scal!(3, tail)) == (memory = x.first + 2, offset = 0, stream = mine)
            @test Array(x) == [1, 6]
            Mezzo.axpy!(1, Mezzo.to(Float16[10], Mezzo.Stream("cuda:0")), tail)
            @test Array(x) == [1, 16]
            @test examples_run(each -> package_of(each) == "CUDA")
        else
            @info "skipped the checks on CuArrays, as the CUDA emulator was not built"
        end
    end

    @testset "OpenCL" begin
        @test !isnothing(Base.get_extension(Mezzo, :MezzoOpenCLExt))
        if "opencl:0" in devices
            for M in (cl.Buffer, cl.SharedVirtualMemory)
                on(x) = CLArray{eltype(x),ndims(x),M}(x)
                test_arrays(on, () -> cl.queue().id, "opencl:0")
                x = on(Float16[1, 2, 3, 4])
                Mezzo.axpy!(10, view(x, 1:2), view(x, 3:4))
                @test Array(x) == [1, 2, 13, 24]
                @test_throws "overlaps" Mezzo.axpy!(1, view(x, 1:2), view(x, 2:3))
            end
            unified = CLArray{Float16,1,cl.UnifiedDeviceMemory}(Float16[1])
            @test_throws "make it a CLArray{Float16,1,cl.SharedVirtualMemory}" Mezzo.nrm2(unified)
            @test examples_run(each -> package_of(each) == "OpenCL")
        else
            @info "skipped the checks on CLArrays, as there is no OpenCL device"
        end
    end
    @test isempty(detect_ambiguities(Base.get_extension.(Ref(Mezzo), (:MezzoCUDAExt, :MezzoOpenCLExt))...))
end
