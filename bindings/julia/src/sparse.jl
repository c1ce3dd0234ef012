# Sparse matrices and their products.

"As `mezzo_entries`."
struct Entries
    shape::NTuple{2,Int64}
    compressed::Bool
    values::View
    rows::View
    columns::View
end

"As `mezzo_sparse_options`."
struct SparseOptions
    size::Csize_t
    dtype::Int32
    scaling::Int32
    device::Ptr{Device}
    row_scales::Ptr{View}
    column_scales::Ptr{View}
    allow_underflow::Int32
    repeats::Int32
    layout::Ptr{UInt8}
end

"As `mezzo_sparse_info`."
mutable struct SparseInfo
    size::Csize_t
    rows::Int64
    columns::Int64
    nnz::Int64
    nbytes::Int64
    underflows::Int64
    degraded::Int64
    device::Device
    dtype::Int32
    scaling::Int32
    scaled::Bool
    num_entries::Int64
    repeats::Int32

    SparseInfo() = new(sizeof(SparseInfo))
end

"""
    SparseMatrix{T}(A::SparseMatrixCSC; options...)
    SparseMatrix{T}(I, J, V, m, n; options...)

A copy of `A`, or of an `m`×`n` matrix's triples, that is stored in `T`. Its entries keep the order
of `nonzeros(A)` or of `V`. The copy cannot be changed or indexed. `sparse` gives its values back.

- `device = "cpu"`
- `scaling = :auto` gives rows and columns power-of-two scales if the values would not otherwise
  fit, and `:none` forbids that.
- `allow_underflow = false` refuses a matrix that underflow would harm all the same.
- `repeats = :sum` sums entries that have the same row and column, and `:keep` leaves them as
  separate terms.
- `layout = "auto"`, or one of `Mezzo.sparse_layouts()`
"""
struct SparseMatrix{T}
    handle::Handle
    info::SparseInfo
end

function info_of(handle::Handle)::SparseInfo
    info = SparseInfo()
    @call sparse_get_info(handle::Ptr{Cvoid}, info::Ref{SparseInfo})
    info
end

"A `shared` matrix uses the storage of another, which has been counted already."
function new_sparse(make::F; shared::Bool = false)::SparseMatrix where {F}
    handle = Handle(make, @address(sparse_free), made -> shared ? 0 : info_of(made).nbytes)
    info = info_of(handle)
    SparseMatrix{type_with(info.dtype)}(handle, info)
end

const REPEATS = (:sum, :keep)

"Calls `make(options, place)`. An option that is `nothing` has its default, or stays as it was."
function stored(
    make::F, code::Int32; device::Union{AbstractString,Nothing} = nothing,
    scaling::Union{Symbol,Nothing} = nothing, allow_underflow::Union{Bool,Nothing} = nothing,
    repeats::Union{Symbol,Nothing} = nothing, layout::Union{AbstractString,Nothing} = nothing,
) where {F}
    target = Ref(isnothing(device) ? HOST : Device(device))
    name = String(something(layout, ""))
    made = GC.@preserve target name new_sparse() do place
        options = SparseOptions(
            sizeof(SparseOptions), code,
            isnothing(scaling) ? DEFAULT : constant("scaling", scaling, (:auto, :none)),
            isnothing(device) ? C_NULL : Base.unsafe_convert(Ptr{Device}, target), C_NULL, C_NULL,
            something(allow_underflow, DEFAULT),
            isnothing(repeats) ? DEFAULT : constant("repeats", repeats, REPEATS),
            isnothing(layout) ? C_NULL : pointer(Base.unsafe_convert(Cstring, name)),
        )
        make(options, place)
    end
    # Automatic scaling refuses such a matrix, unless underflow has been allowed.
    lost = allow_underflow === true || made.info.scaling == 0 ? 0 : made.info.degraded
    lost == 0 || @warn "$lost rows and columns lose accuracy to values too small for $(eltype(made))"
    made
end

function from_triples(
    code::Int32, I::AbstractVector{<:Integer}, J::AbstractVector{<:Integer}, V::AbstractVector,
    m::Integer, n::Integer; options...,
)
    rows, columns = collect(I .- 1), collect(J .- 1)
    values = V isa Union{StridedVector,DeviceArray} ? V : collect(V)
    GC.@preserve rows columns values stored(code; options...) do how, place
        entries = Entries((m, n), false, View(values), View(rows), View(columns))
        @call sparse_new(entries::Ref{Entries}, how::Ref{SparseOptions}, place::Ref{Ptr{Cvoid}})
    end
end

SparseMatrix(I, J, V, m, n; options...) = from_triples(DEFAULT, I, J, V, m, n; options...)
SparseMatrix{T}(I, J, V, m, n; options...) where {T} =
    from_triples(dtype(T), I, J, V, m, n; options...)::SparseMatrix{T}
(::Type{M})(A::SparseMatrixCSC; options...) where {M<:SparseMatrix} =
    M(SparseArrays.findnz(A)..., size(A)...; options...)

Base.eltype(::Type{SparseMatrix{T}}) where {T} = T
Base.size(A::SparseMatrix) = (A.info.rows, A.info.columns)
Base.size(A::SparseMatrix, axis::Integer) = axis <= 2 ? size(A)[axis] : 1
Base.finalize(A::SparseMatrix) = finalize(A.handle)
SparseArrays.nnz(A::SparseMatrix) = A.info.nnz
device(A::SparseMatrix)::String = name_of(A.info.device)

"Whether it has scales. If so, it counts as `Float32` when a product's type is chosen."
scaled(A::SparseMatrix)::Bool = A.info.scaled

"How many values were not zero but were too small for the stored type."
underflows(A::SparseMatrix)::Int = A.info.underflows

"How many rows and columns lost more to underflow than rounding can cost them."
degraded(A::SparseMatrix)::Int = A.info.degraded

"The memory that this matrix and its transpose hold between them now."
nbytes(A::SparseMatrix)::Int = info_of(A.handle).nbytes

Base.show(io::IO, A::SparseMatrix) = print(
    io, join(size(A), "×"), " ", typeof(A), " with ", A.info.nnz, A.info.scaled ? " scaled" : "",
    " entries, on ", device(A),
)

# These cost nothing. The structure of the transpose is built by its first product, and kept.
Base.transpose(A::M) where {M<:SparseMatrix} =
    new_sparse(shared = true) do place
        @call sparse_transposed(A.handle::Ptr{Cvoid}, place::Ref{Ptr{Cvoid}})
    end::M
Base.conj(A::M) where {M<:SparseMatrix} =
    new_sparse(shared = true) do place
        @call sparse_conjugated(A.handle::Ptr{Cvoid}, place::Ref{Ptr{Cvoid}})
    end::M
Base.adjoint(A::SparseMatrix) = eltype(A) <: Real ? transpose(A) : conj(transpose(A))

to(A::M, target::Device) where {M<:SparseMatrix} =
    new_sparse(
        place -> @call sparse_to(A.handle::Ptr{Cvoid}, target::Device, place::Ref{Ptr{Cvoid}})
    )::M

"Frees one of the library's vectors, and returns a copy."
function taken(array::Ptr{Cvoid})::Vector
    x = unsafe_load(@call array_view(array::Ptr{Cvoid})::Ptr{View})
    values = copy(unsafe_wrap(Array, Ptr{type_with(x.dtype)}(x.data), x.shape[1]))
    @call array_free(array::Ptr{Cvoid})::Cvoid
    values
end

"The exact values of `coalesce(A)`: in the stored type, or with `Float64` parts if there are scales."
function SparseArrays.sparse(A::SparseMatrix)::SparseMatrixCSC
    values, columns, offsets = (Ref{Ptr{Cvoid}}() for _ in 1:3)
    @call sparse_to_csr(
        coalesce(A).handle::Ptr{Cvoid}, DEFAULT::Int32, values::Ref{Ptr{Cvoid}},
        columns::Ref{Ptr{Cvoid}}, offsets::Ref{Ptr{Cvoid}},
    )
    offsets, columns = taken(offsets[]) .+ 1, taken(columns[]) .+ 1
    permutedims(SparseMatrixCSC(reverse(size(A))..., offsets, columns, taken(values[])))
end

"""
    mul!(C, A::SparseMatrix, B, alpha = true, beta = false; reduce = :sum, reproducible = false)

`C = alpha * A * B + beta * C`; the sparse matrix may come second too. `reduce` takes the `:mean`,
`:max` or `:min` of each row's terms. `reproducible` gives the same bits on every processor and
device.
"""
function LinearAlgebra.mul!(
    C::AbstractVecOrMat, A::SparseMatrix, B::AbstractVecOrMat, alpha::Number = true,
    beta::Number = false; options...,
)
    how = ProductOptions(alpha, beta; options...)
    GC.@preserve B C @call sparse_times_dense(
        A.handle::Ptr{Cvoid}, View(B)::Ref{View}, View(C)::Ref{View}, how::Ref{ProductOptions},
    )
    C
end

function LinearAlgebra.mul!(
    C::AbstractMatrix, A::AbstractMatrix, B::SparseMatrix, alpha::Number = true,
    beta::Number = false; options...,
)
    how = ProductOptions(alpha, beta; options...)
    GC.@preserve A C @call dense_times_sparse(
        View(A)::Ref{View}, B.handle::Ptr{Cvoid}, View(C)::Ref{View}, how::Ref{ProductOptions},
    )
    C
end

"A scaled matrix counts as `Float32`."
function new_product(A::SparseMatrix{T}, x::AbstractArray, size::Int...) where {T}
    own = A.info.scaled ? result_type(T, Float32) : T
    new_array(result_type(own, eltype(x)), A.info.device, size)
end

Base.:*(A::SparseMatrix, B::AbstractVecOrMat) = LinearAlgebra.mul!(
    new_product(A, B, size(A, 1), Base.tail(size(B))...), A, B; refuse_overflow = true,
)
Base.:*(A::AbstractMatrix, B::SparseMatrix) =
    LinearAlgebra.mul!(new_product(B, A, size(A, 1), size(B, 2)), A, B; refuse_overflow = true)
Base.:*(x::Adjoint{<:Any,<:AbstractVector}, B::SparseMatrix) = (B' * parent(x))'
Base.:*(x::Transpose{<:Any,<:AbstractVector}, B::SparseMatrix) = transpose(transpose(B) * parent(x))
