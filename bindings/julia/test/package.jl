"Whether a signature has one of Mezzo's types in it."
is_ours(T::DataType) = parentmodule(T) === Mezzo || any(is_ours, T.parameters)
is_ours(T::Union) = is_ours(T.a) && is_ours(T.b)
is_ours(T::UnionAll) = is_ours(T.body)
is_ours(T::TypeVar) = is_ours(T.ub)
is_ours(_) = false

@testset "there is no piracy" begin
    ours = Method[]
    Base.visit(method -> method.module === Mezzo && push!(ours, method), Core.methodtable)
    @test length(ours) > 100
    @test isempty(filter(method -> !is_ours(method.sig), ours))
end

@test isempty(detect_ambiguities(Mezzo))

@testset "handles are freed, and buffers outlive their calls" begin
    weak = (() -> WeakRef(SparseMatrix(sparse([1.0;;])).handle))()
    GC.gc()
    GC.gc()
    @test isnothing(weak.value)

    A = SparseMatrix{Float16}(sparse(ones(64, 64)))
    is_right(_) = (GC.gc(false); all(==(64), A' * ones(Float16, 64, 64)'))
    @test all(fetch, [Threads.@spawn(all(is_right, 1:20)) for _ in 1:3])
end

Mezzo.set_num_threads(3)
@test Mezzo.num_threads() == 3

include("manual.jl")

@testset "the manual's examples run" begin
    runs_here(example) =
        isnothing(package_of(example)) && ("opencl:0" in DEVICES || !contains(example, "libOpenCL"))
    @test examples_run(runs_here)
end

isabspath(get(ENV, "MEZZO_LIBRARY", "")) && @testset "the manual's lines install the package" begin
    lines = only(eachmatch(r"```sh\n(.*?)```"s, read(joinpath(MANUAL, "julia.md"), String)))[1]
    mktempdir() do home
        mkdir(joinpath(home, "mezzo"))
        symlink(dirname(ENV["MEZZO_LIBRARY"]), joinpath(home, "mezzo", "lib"))
        # With this process's options, Julia finds the package already compiled.
        julia = Base.shell_escape_posixly(Base.julia_cmd())
        script = """
            julia() { $julia "\$@"; }
            $lines
            julia -e 'using Mezzo; print(first(Mezzo.devices()))'
            """
        command = addenv(
            Cmd(`sh -ec $script`; dir = ROOT),
            "HOME" => home,
            "JULIA_DEPOT_PATH" => join([joinpath(home, "depot"); DEPOT_PATH], ":"),
            "JULIA_PKG_OFFLINE" => "true",
            (name => nothing for name in ("JULIA_LOAD_PATH", "JULIA_PROJECT", "MEZZO_LIBRARY"))...,
        )
        log = joinpath(home, "log")
        printed = read(pipeline(ignorestatus(command); stderr = log), String)
        printed == "cpu" || print(stderr, read(log, String))
        @test printed == "cpu"
    end
end

@testset "what was written against each release runs" begin
    for release in RELEASES
        @test Base.include(Module(), joinpath(release, "program.jl")) == "passed"
    end
end
