# Owning the library's objects.
#
# The collector sees a handle as a few bytes, so it would not run for the memory behind one. Nor can
# a failed allocation be the only prompt, since drivers and the system allocate lazily. The handles
# therefore count their memory, and run the collector when that has grown enough.

"The memory of the handles that have not been freed."
const HELD_BYTES = Threads.Atomic{Int}(0)

"The least that has been held since the last full collection. It is taken to be in use."
const LIVE_BYTES = Threads.Atomic{Int}(0)

# Using this much takes far longer than a quick collection does.
const LEAST_SLACK = 128 << 20

function collect_if_grown()::Nothing
    live = LIVE_BYTES[]
    slack = max(LEAST_SLACK, live ÷ 2)
    HELD_BYTES[] - live > slack || return
    GC.gc(false)
    # What was in use during an earlier quick collection is freed only by a full one.
    HELD_BYTES[] - live > slack * 3 ÷ 4 && collect_all()
    nothing
end

function collect_all()::Nothing
    GC.gc()
    LIVE_BYTES[] = HELD_BYTES[]
    nothing
end

"""
One of the library's objects, which is freed when this is collected or finalized. `measure` takes
the handle and gives the bytes that it has added.
"""
mutable struct Handle
    pointer::Ptr{Cvoid}
    bytes::Int

    function Handle(make::F, free::Ptr{Cvoid}, measure::M) where {F,M}
        handle = finalizer(new(allocate(make), 0)) do dead
            @ccall $free(dead.pointer::Ptr{Cvoid})::Cvoid
            dead.pointer = C_NULL
            Threads.atomic_sub!(HELD_BYTES, dead.bytes)
            Threads.atomic_min!(LIVE_BYTES, HELD_BYTES[])
        end
        handle.bytes = measure(handle)
        Threads.atomic_add!(HELD_BYTES, handle.bytes)
        handle
    end
end

function allocate(make::F)::Ptr{Cvoid} where {F}
    collect_if_grown()
    try
        result(make, Ptr{Cvoid})
    catch e
        e isa MezzoError && e.kind == :memory || rethrow()
        collect_all()
        result(make, Ptr{Cvoid})
    end
end

Base.unsafe_convert(::Type{Ptr{Cvoid}}, handle::Handle) = handle.pointer

# A copy of the pointer would outlive the original's finalizer. What it points to is shared instead.
Base.deepcopy_internal(handle::Handle, ::IdDict) = handle
