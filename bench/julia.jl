# Times Mezzo.jl in Float16 against Julia's own products. docs/performance.md gives the method.
#
# usage: ./dev bench julia [FOLDER]
using LinearAlgebra, Mezzo, Printf, Random, SparseArrays

const THREADS = 2

median(x::Vector{Float64})::Float64 = sort(x)[cld(end, 2)]

"Multiples of 1/8 in [-1, 1], whose products sum exactly in Float32."
eighths(dims::Int...)::Array{Float32} = rand(Xoshiro(sum(dims)), -8:8, dims...) ./ 8.0f0

"The median of the calls that fill 20 ms, once the last contender's threads are asleep."
function turn(call::Function, pause::Float64)::Float64
    sleep(pause)
    times = Float64[]
    while sum(times) < 0.02
        push!(times, @elapsed call())
    end
    median(times)
end

"""
Each contender is a group and a call that returns its result. Gives Mezzo's speed over the fastest
of each other group. Julia's Float16 sums in Float16, so only the others must be exact.
"""
function race(
    contenders::Vector{Pair{Symbol,Function}}, exact::Matrix{Float32}; pause::Float64 = 0.0,
)
    for (group, call) in contenders
        got = call()
        group == :Float16 || got == eltype(got).(exact) || error("$group gave a wrong result")
    end
    turns = [Float64[] for _ in contenders]
    for round in 1:9, i in shuffle(Xoshiro(round), eachindex(contenders))
        # One that takes long, and is far behind, keeps its first time.
        hopeless = round > 1 && turns[i][1] > max(0.1, 10 * turns[1][1])
        push!(turns[i], hopeless ? turns[i][1] : turn(last(contenders[i]), pause))
    end
    over(group) =
        minimum(median(turns[i] ./ turns[1]) for i in findall(==(group) ∘ first, contenders))
    (; seconds = median(turns[1]), Float32 = over(:Float32), Float16 = over(:Float16))
end

function dense(m::Int, n::Int, k::Int)
    A, B = eighths(m, k), eighths(k, n)
    a, b, c = Float16.(A), Float16.(B), zeros(Float16, m, n)
    C = A * B
    column(x) = n == 1 ? vec(x) : x
    contenders = Pair{Symbol,Function}[
        :Mezzo => () -> Mezzo.gemm!('N', 'N', 1, a, b, 0, c),
        :Float32 => () -> (mul!(column(C), A, column(B)); C),
        :Float16 => () -> mul!(column(c), a, column(b)),
    ]
    race(contenders, copy(C); pause = 0.15)
end

"The pattern of a Matrix Market file with random values, or nothing if it is complex or dense."
function read_pattern(path::String)::Union{SparseMatrixCSC{Float32,Int},Nothing}
    banner, rest... = readlines(`gzip -dcf $path`)
    (occursin("complex", banner) || !occursin("coordinate", banner)) && return nothing
    sizes, entries... = [parse.(Int, split(line)[1:2]) for line in rest if !startswith(line, '%')]
    pattern = sparse(first.(entries), last.(entries), true, sizes...)
    occursin("general", banner) || (pattern = pattern .| permutedims(pattern))
    SparseMatrixCSC(sizes..., pattern.colptr, pattern.rowval, eighths(nnz(pattern)))
end

"`A * B`, or with `by_rows` `X * A'`. Julia gets A in both orientations, and with both index types."
function sparse_case(A::SparseMatrixCSC{Float32,Int}, columns::Int, by_rows::Bool)
    flip(x) = by_rows ? permutedims(x) : x
    B = eighths(size(A, 2), columns)
    exact = flip(A * B)
    function product(::Type{T}, a) where {T}
        b, c, turned = T.(flip(B)), T.(exact), by_rows ? a' : a
        by_rows ? () -> mul!(c, b, turned) : () -> mul!(c, turned, b)
    end
    contenders = Pair{Symbol,Function}[:Mezzo => product(Float16, SparseMatrix{Float16}(A))]
    for (T, I) in ((Float32, Int32), (Float32, Int64), (Float16, Int32))
        stored = SparseMatrixCSC{T,I}(A)
        push!(
            contenders, nameof(T) => product(T, stored),
            nameof(T) => product(T, permutedims(stored)'),
        )
    end
    race(contenders, exact)
end

function show_table(title::String, cases::Vector)::Nothing
    println("\n| $title | Mezzo | Over Float32 | Over Float16 |\n| --- | --- | --- | --- |")
    for (name, found) in cases
        @printf "| %s | %.3g ms | %.2f× | %.1f× |\n" name 1e3 * found.seconds found.Float32 found.Float16
    end
    summary(ratios) =
        @sprintf "%.2f× (worst %.2f×)" exp(sum(log, ratios) / length(ratios)) minimum(ratios)
    means = [summary([found[T] for (_, found) in cases]) for T in (:Float32, :Float16)]
    println("| geometric mean | | ", join(means, " | "), " |")
    flush(stdout)
end

function main(folder::String = joinpath(@__DIR__, "..", "..", "shared", "matrices"))::Nothing
    BLAS.set_num_threads(THREADS)
    Mezzo.set_num_threads(THREADS)
    println(Sys.cpu_info()[1].model, ", $THREADS threads, Julia $VERSION")
    shapes = ((1024, 1024, 1024), (4096, 1, 4096), (4096, 8, 4096))
    show_table("Dense", [join(shape, " × ") => dense(shape...) for shape in shapes])
    names = filter(contains(r"\.mtx(\.gz)?$"), readdir(folder))
    matrices =
        filter(!isnothing ∘ last, [name => read_pattern(joinpath(folder, name)) for name in names])
    for (title, by_rows) in (("A * B", false), ("X * A'", true))
        cases = ["$name, $n" => sparse_case(A, n, by_rows) for (name, A) in matrices for n in (16, 64)]
        show_table(title, cases)
    end
end

main(ARGS...)
