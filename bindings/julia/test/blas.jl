@testset "products of $T on $device" for device in DEVICES, T in (Float16, BFloat16, Float8E4M3FN, Float64, ComplexF16)
    R = T <: Complex ? ComplexF32 : Float32
    on(x) = Mezzo.to(x, device)
    for tA in "NTC", tB in "NTC"
        A, B =
            whole(T, (tA == 'N' ? (3, 4) : (4, 3))...), whole(T, (tB == 'N' ? (4, 5) : (5, 4))...)
        C = whole(R, 3, 5)
        wanted = BLAS.gemm!(tA, tB, 2.0 + 0im, wide(A), wide(B), -1.0 + 0im, wide(C))
        @test wide(Mezzo.gemm!(tA, tB, 2, on(A), on(B), -1, on(C))) == wanted
    end
    A, x = whole(T, 3, 4), whole(T, 3)
    @test wide(Mezzo.gemm('N', 'N', on(A)', view(on(A), :, 4:-2:1))) ==
        wide(A)' * wide(A)[:, 4:-2:1]
    @test wide(Mezzo.gemv('C', on(A), on(x))) == wide(A)' * wide(x)
    C = whole(R, 3, 3)
    @test wide(Mezzo.ger!(2, on(x), on(x), on(C))) ==
        BLAS.ger!(2.0 + 0im, wide(x), wide(x), wide(C))
    @test wide(Mezzo.syrk!('U', 'N', 1, on(A), 1, on(C))) ==
        BLAS.syrk!('U', 'N', 1.0 + 0im, wide(A), 1.0 + 0im, wide(C))
    C = whole(R, 4, 4)
    @test wide(Mezzo.herk!('L', 'C', 1, on(A), 2, on(C))) ==
        BLAS.herk!('L', 'C', 1.0, wide(A), 2.0, wide(C))
end

@testset "level 1 of $T on $device" for device in DEVICES, T in (Float16, Complex{BFloat16})
    on(x) = Mezzo.to(x, device)
    x, y = whole(T, 9), reverse(whole(T, 9))
    @test Mezzo.dot(on(x), on(y)) == Mezzo.dotc(on(x), on(y)) == BLAS.dotc(wide(x), wide(y))
    @test Mezzo.dotu(3, on(x), 2, on(y), -3) == BLAS.dotu(3, wide(x), 2, wide(y), -3)
    @test Mezzo.nrm2(on(x)) ≈ BLAS.nrm2(wide(x))
    @test Mezzo.asum(4, on(x), 2) == BLAS.asum(4, wide(x), 2)
    @test Mezzo.iamax(on(x)) == BLAS.iamax(wide(x))
    @test wide(Mezzo.axpy!(2, on(x), on(y))) == BLAS.axpy!(2, wide(x), wide(y))
    @test wide(Mezzo.scal!(2, -1, on(x), 3)) == BLAS.scal!(2, -1.0 + 0im, wide(x), 3)
    @test wide.(Mezzo.swap!(on(x), on(y))) == (wide(y), wide(x))
    @test wide.(Mezzo.rot!(4, on(x), 1, on(y), 2, 2, 3)) ==
        BLAS.rot!(4, wide(x), 1, wide(y), 2, 2.0, 3.0 + 0im)
end

@test Mezzo.dot(ones(Float16, 70_000), ones(Float16, 70_000)) === 70_000.0f0
@test Mezzo.nrm2([3.0 0; 0 4]) === 5.0
@test (Mezzo.iamin([3.0, -1, 1]), Mezzo.iamax(Float16[])) == (2, 0)
@test eltype(Mezzo.gemm('N', 'N', ones(Float16, 1, 1), ones(BFloat16, 1, 1))) == Float32
@test Mezzo.gemm('T', 'N', Int8[100, 100], Int8[100, 100]) == [20_000;;]
refusal = MezzoError(:value, "matmul: a is 2x3 but b is 2x3")
@test_throws refusal Mezzo.gemm('N', 'N', ones(2, 3), ones(2, 3))
@test_throws "'X' is not" Mezzo.gemm('X', 'N', ones(1, 1), ones(1, 1))
@test Mezzo.nrm2(2, view([3.0 0 0; 4 0 0], 1:2, 1:2), 1) == 5
@test Mezzo.axpy!(2, 1, [5.0], 0, zeros(3), 2) == [5, 0, 5]
@test Mezzo.geru!(1, [1.0im], [1.0im], zeros(ComplexF64, 1, 1)) == [-1;;]
@test_throws BoundsError Mezzo.nrm2(3, ones(4), 2)
@test_throws "neither a vector nor contiguous" Mezzo.asum(view(ones(3, 3), 1:2, 1:2))
