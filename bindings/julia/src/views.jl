# Describes Julia's arrays to the library, without copying them. A view holds a bare pointer, so
# its array must be preserved for as long as it is used.

"Where an array's items are. Strides count items."
struct Strided{T,N}
    first::Ptr{T}
    size::Dims{N}
    strides::Dims{N}
    device::Device
    conjugated::Bool
end

padded(numbers::Dims{N}) where {N} = ntuple(i -> i <= N ? numbers[i] : 0, Val(MAX_RANK))

function View(x::Strided{T,N})::View where {T,N}
    N <= MAX_RANK || throw(ArgumentError("an array has $N dimensions, but may have $MAX_RANK"))
    View(x.first, dtype(T), N, x.device, padded(x.size), padded(x.strides), x.conjugated)
end

View(x::AbstractArray)::View = View(strided(x))
View(x::Ref{T}) where {T} = View(Strided(Base.unsafe_convert(Ptr{T}, x), (), (), HOST, false))

rearranged(x::Strided, size::Dims, strides::Dims; offset::Int = 0) =
    Strided(x.first + offset * sizeof(eltype(x.first)), size, strides, x.device, x.conjugated)

conjugated(x::Strided) = Strided(x.first, x.size, x.strides, x.device, !x.conjugated)
transposed(x::Strided{T,1}) where {T} = rearranged(x, (1, x.size[1]), (0, x.strides[1]))
transposed(x::Strided{T,2}) where {T} = rearranged(x, reverse(x.size), reverse(x.strides))

"The lanes of vectors become a first dimension."
strided(x::AbstractArray) = numbers_in(items(x))
numbers_in(x::Strided) = x
numbers_in(x::Strided{Vec{N,T}}) where {N,T} =
    Strided(Ptr{T}(x.first), (N, x.size...), (1, (x.strides .* nextpow(2, N))...), x.device, false)

not_strided(x::AbstractArray) =
    throw(ArgumentError("a $(typeof(x)) is not strided; collect it first"))

items(x::AbstractArray) = not_strided(x)
items(x::Union{DenseArray,Base.StridedReinterpretArray}) =
    Strided(pointer(x), size(x), strides(x), HOST, false)
items(x::Transpose{<:Number}) = transposed(items(parent(x)))
items(x::Adjoint{<:Number}) = conjugated(transposed(items(parent(x))))

function items(x::Base.ReshapedArray)
    all = flattened(items(parent(x)))
    rearranged(all, size(x), Base.size_to_strides(all.strides[1], size(x)...))
end

function items(x::PermutedDimsArray{T,N,order}) where {T,N,order}
    whole = items(parent(x))
    rearranged(whole, size(x), map(axis -> whole.strides[axis], order))
end

function items(x::SubArray)
    indices = parentindices(x)
    all(index -> index isa Union{Integer,AbstractRange{<:Integer}}, indices) || not_strided(x)
    whole = items(parent(x))
    steps = ntuple(axis -> get(whole.strides, axis, 0), length(indices))
    offset = sum(map((index, by) -> (Int(first(index)) - 1) * by, indices, steps); init = 0)
    rearranged(whole, size(x), kept_strides(indices, steps); offset)
end

kept_strides(::Tuple{}, ::Tuple{}) = ()
function kept_strides(indices::Tuple, steps::Tuple)
    rest = kept_strides(Base.tail(indices), Base.tail(steps))
    indices[1] isa Integer ? rest : (Int(step(indices[1])) * steps[1], rest...)
end

"All of the elements as one vector, as the BLAS takes any contiguous array."
flattened(x::Strided{T,1}) where {T} = x
function flattened(x::Strided)
    count = prod(x.size)
    long = findall(>(1), x.size)
    length(long) == 1 && return rearranged(x, (count,), (x.strides[only(long)],))
    dense = Base.size_to_strides(1, x.size...)
    count == 0 || all(axis -> x.strides[axis] == dense[axis], long) ||
        throw(ArgumentError("an array of size $(x.size) is neither a vector nor contiguous"))
    rearranged(x, (count,), (1,))
end
