# Arrays on devices, and moving and converting arrays.

"""
    DeviceArray{T}(undef, device, dims...)

A column-major array of any plain bits, in the library's memory. Its elements cannot be read one at
a time: bring it back with `Array`. Strided views, adjoints, `reshape` and `reinterpret` share it.
"""
struct DeviceArray{T,N} <: AbstractArray{T,N}
    owner::Handle
    size::Dims{N}
end

function DeviceArray{T}(::UndefInitializer, target::Device, size::Dims{N}) where {T,N}
    isbitstype(T) || throw(ArgumentError("$T is not plain bits"))
    all(>=(0), size) || throw(ArgumentError("the size $size is negative"))
    bytes = Ref{Int64}(foldl(Base.checked_mul, size; init = sizeof(T)))
    make(place) = @call array_new(
        dtype(UInt8)::Int32, 1::Int32, bytes::Ref{Int64}, target::Device, place::Ref{Ptr{Cvoid}},
    )
    DeviceArray{T,N}(Handle(make, @address(array_free), _ -> bytes[]), size)
end

DeviceArray{T}(::UndefInitializer, target::AbstractString, dims::Integer...) where {T} =
    DeviceArray{T}(undef, Device(target), Int.(dims))

function items(x::DeviceArray{T}) where {T}
    x.owner.pointer == C_NULL && throw(ArgumentError("the DeviceArray has been finalized"))
    bytes = GC.@preserve x unsafe_load(@call array_view(x.owner::Ptr{Cvoid})::Ptr{View})
    Strided(Ptr{T}(bytes.data), x.size, Base.size_to_strides(1, x.size...), bytes.device, false)
end

Base.size(x::DeviceArray) = x.size
Base.getindex(x::DeviceArray, ::Int...) =
    throw(ArgumentError("the array is on $(device(x)); bring it back with Mezzo.to(x, \"cpu\")"))
Base.similar(x::DeviceArray, ::Type{T}, size::Dims) where {T} =
    DeviceArray{T}(undef, items(x).device, size)
Base.copy(x::DeviceArray) = copyto!(similar(x), x)
Base.deepcopy_internal(x::DeviceArray, seen::IdDict) = get!(() -> copy(x), seen, x)
const DevicePart{T} = Union{
    DeviceArray{T},SubArray{T,N,<:DeviceArray} where {N},
    Adjoint{T,<:DeviceArray},Transpose{T,<:DeviceArray},
}
Base.Array(x::DevicePart) = to(x, HOST)
Base.collect(x::DeviceArray) = Array(x)
Base.finalize(x::DeviceArray) = finalize(x.owner)
Base.show(io::IO, x::DeviceArray) = print(io, summary(x), " on ", device(x))
Base.show(io::IO, ::MIME"text/plain", x::DeviceArray) = show(io, x)

function Base.reshape(x::DeviceArray{T}, size::Dims{N}) where {T,N}
    prod(size) == length(x) && all(>=(0), size) ||
        throw(DimensionMismatch("$(x.size) cannot become $size"))
    DeviceArray{T,N}(x.owner, size)
end

function Base.reinterpret(::Type{S}, x::DeviceArray{T,N}) where {S,T,N}
    isbitstype(S) || throw(ArgumentError("$S is not plain bits"))
    rows, rest = divrem(size(x, 1) * sizeof(T), sizeof(S))
    rest == 0 || throw(ArgumentError("a column of $(size(x, 1)) $T is not a whole number of $S"))
    DeviceArray{S,N}(x.owner, (rows, Base.tail(x.size)...))
end

"The name of the device that an array or a `SparseMatrix` is on."
device(x::AbstractArray)::String = name_of(items(x).device)

"""
The dimensions are reversed, which makes a whole array row-major. Numbers stay numbers, so that a
conjugate is applied, and anything else is copied as bytes.
"""
copied(x::Strided{<:Element}) = View(rearranged(x, reverse(x.size), reverse(x.strides)))
copied(x::Strided{T}) where {T} = View(
    Strided(
        Ptr{UInt8}(x.first), (reverse(x.size)..., sizeof(T)),
        ((reverse(x.strides) .* sizeof(T))..., 1), x.device, false,
    ),
)

function transfer!(into::AbstractArray{T}, from::AbstractArray{T}) where {T}
    isbitstype(T) || throw(ArgumentError("$T is not plain bits"))
    size(into) == size(from) ||
        throw(DimensionMismatch("$(size(from)) cannot be copied to $(size(into))"))
    GC.@preserve into from @call transfer(
        copied(items(from))::Ref{View}, copied(items(into))::Ref{View},
    )
    into
end

Base.copyto!(
    into::DeviceArray{T}, from::Union{Array{T},SubArray{T,N,<:Array} where {N},DeviceArray{T}},
) where {T} = transfer!(into, from)
Base.copyto!(into::Array{T}, from::DeviceArray{T}) where {T} = transfer!(into, from)

new_array(::Type{T}, target::Device, size::Dims) where {T} =
    target == HOST ? Array{T}(undef, size) : DeviceArray{T}(undef, target, size)

"""
    to(x, device)

A copy of a strided array or a `SparseMatrix` on a device. On `"cpu"` an array becomes an `Array`.
"""
to(x, target::AbstractString) = to(x, Device(target))
to(x::AbstractArray{T}, target::Device) where {T} = transfer!(new_array(T, target, size(x)), x)

"As `mezzo_convert_options`."
struct ConvertOptions
    size::Csize_t
    rounding::Int32
    saturate::Bool
    seed::UInt64
end

"The position of `name` among `names`, from zero."
function constant(what::String, name::Symbol, names::Tuple{Vararg{Symbol}})::Int32
    found = findfirst(==(name), names)
    isnothing(found) ? throw(ArgumentError("$what is :$name but must be one of $names")) : found - 1
end

"""
    convert!(into, from; rounding = :nearest_even, saturate = false, seed = rand(UInt64))

Copies an array to one of the same size, and rounds each number once. It is much quicker than
broadcasting. The other roundings are `:nearest_away`, `:toward_zero`, `:up`, `:down` and
`:stochastic`.
"""
function convert!(
    into::AbstractArray, from::AbstractArray;
    rounding::Symbol = :nearest_even, saturate::Bool = false,
    seed::Integer = rounding == :stochastic ? rand(UInt64) : 0,
)
    modes = (:nearest_even, :nearest_away, :toward_zero, :up, :down, :stochastic)
    mode = constant("rounding", rounding, modes)
    options = ConvertOptions(sizeof(ConvertOptions), mode, saturate, seed)
    GC.@preserve into from @call convert(
        View(from)::Ref{View}, View(into)::Ref{View}, options::Ref{ConvertOptions},
    )
    into
end
