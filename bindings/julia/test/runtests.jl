using LinearAlgebra
using Mezzo
using SparseArrays
using Test

const DEVICES = Mezzo.devices()
length(DEVICES) > 1 || @info "skipped the checks on devices, as there is none"

"Small whole numbers, whose sums are exact in any type."
whole(::Type{T}, dims::Int...) where {T<:Real} =
    T.(reshape(mod.((1:prod(dims)) .^ 2, 7) .- 3, dims))
whole(::Type{Complex{T}}, dims::Int...) where {T} =
    complex.(whole(T, dims...), reverse(whole(T, dims...)))

"On the host, as `ComplexF64`."
wide(x) = ComplexF64.(Mezzo.to(x, "cpu"))

@testset "Mezzo" begin
    for part in ("numbers", "vec", "arrays", "blas", "sparse", "entries", "layouts", "package")
        @testset "$part" include("$part.jl")
    end
end
