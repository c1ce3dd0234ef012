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
    reserved::Int32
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

    SparseInfo() = new(sizeof(SparseInfo))
end

"""
    SparseMatrix{T}(A::SparseMatrixCSC; device = "cpu", scaling = :auto, allow_underflow = false)

A copy of `A` that is stored in `T` and planned for products. With `scaling = :auto`, rows and
columns get power-of-two scales if the values would not otherwise fit; `:none` forbids that. A
matrix that underflow would harm all the same is refused, unless `allow_underflow` is set. The copy
cannot be changed or indexed. `sparse` gives its values back.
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

function from_csc(
    A::SparseMatrixCSC, code::Int32; device::AbstractString = "cpu", scaling::Symbol = :auto,
    allow_underflow::Bool = false,
)
    rows, columns, values = SparseArrays.findnz(A)
    rows .-= 1
    columns .-= 1
    target = Ref(Device(device))
    rule = constant("scaling", scaling, (:auto, :none))
    made = GC.@preserve rows columns values target new_sparse() do place
        entries = Entries(size(A), false, View(values), View(rows), View(columns))
        on = Base.unsafe_convert(Ptr{Device}, target)
        options =
            SparseOptions(sizeof(SparseOptions), code, rule, on, C_NULL, C_NULL, allow_underflow, 0)
        @call sparse_new(entries::Ref{Entries}, options::Ref{SparseOptions}, place::Ref{Ptr{Cvoid}})
    end
    lost = allow_underflow ? 0 : made.info.degraded
    lost == 0 || @warn "$lost rows and columns lose accuracy to values too small for $(eltype(made))"
    made
end

SparseMatrix(A::SparseMatrixCSC; options...) = from_csc(A, DEFAULT; options...)
SparseMatrix{T}(A::SparseMatrixCSC; options...) where {T} =
    from_csc(A, dtype(T); options...)::SparseMatrix{T}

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

# These cost nothing. The plan of the transpose is built by its first product, and kept.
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

"The exact values: in the stored type, or with `Float64` parts if there are scales."
function SparseArrays.sparse(A::SparseMatrix)::SparseMatrixCSC
    values, columns, offsets = (Ref{Ptr{Cvoid}}() for _ in 1:3)
    @call sparse_to_csr(
        A.handle::Ptr{Cvoid}, DEFAULT::Int32, values::Ref{Ptr{Cvoid}}, columns::Ref{Ptr{Cvoid}},
        offsets::Ref{Ptr{Cvoid}},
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
