# Calling the C library, and what it says of the machine.

const LIBRARY = OncePerProcess{Ptr{Cvoid}}() do
    path = get(ENV, "MEZZO_LIBRARY", "libmezzo_c")
    found = Libdl.dlopen(path; throw_error = false)
    isnothing(found) &&
        error("cannot load $path; install Mezzo, and set MEZZO_LIBRARY to its libmezzo_c.so")
    found
end

"An error from the library. Its `kind` is `:value`, `:type`, `:memory` or `:system`."
struct MezzoError <: Exception
    kind::Symbol
    message::String
end

Base.showerror(io::IO, e::MezzoError) = print(io, "MezzoError: ", e.message)

"The address of `mezzo_NAME`, which is looked up once."
macro address(name::Symbol)
    found = OncePerProcess{Ptr{Cvoid}}(() -> Libdl.dlsym(LIBRARY(), Symbol(:mezzo_, name)))
    :($found())
end

"""
As `@ccall`, for `mezzo_NAME`. Without a return type it takes a status, and throws unless that is
zero.
"""
macro call(expression::Expr)
    typed = Meta.isexpr(expression, :(::))
    name, arguments... = (typed ? expression.args[1] : expression).args
    target = Expr(:call, Expr(:$, :(@address $name)), arguments...)
    made = :(@ccall $target::$(typed ? expression.args[2] : Cint))
    esc(typed ? made : :(check($made)))
end

# Nothing may yield between a call and this, since the message is the thread's.
function check(status::Cint)::Nothing
    status == 0 && return
    message = unsafe_string(@call error_message()::Cstring)
    throw(MezzoError((:value, :type, :memory, :system)[status], message))
end

"What `fill` leaves in the `Ref{T}` that it is given."
function result(fill::F, ::Type{T})::T where {F,T}
    place = Ref{T}()
    fill(place)
    place[]
end

"As `mezzo_device`."
struct Device
    kind::Int32
    index::Int32
end

const HOST = Device(0, 0)

const MAX_RANK = 8

"As `mezzo_view`."
struct View
    data::Ptr{Cvoid}
    dtype::Int32
    rank::Int32
    device::Device
    shape::NTuple{MAX_RANK,Int64}
    strides::NTuple{MAX_RANK,Int64}
    conjugated::Bool
end

Device(name::AbstractString) =
    result(place -> @call(parse_device(name::Cstring, place::Ref{Device})), Device)

name_of(target::Device)::String =
    unsafe_string(result(place -> @call(device_name(target::Device, place::Ref{Cstring})), Cstring))

"Collects the names that `ask(position, place)` gives, up to the first null."
function listed(ask::F)::Vector{String} where {F}
    names = String[]
    while true
        name = result(place -> ask(length(names), place), Cstring)
        name == C_NULL ? (return names) : push!(names, unsafe_string(name))
    end
end

"The names of the devices here, such as `\"cpu\"`, `\"cuda:0\"` and `\"opencl:0\"`."
devices()::Vector{String} =
    listed((position, place) -> @call devices(position::Csize_t, place::Ref{Cstring}))

"Waits for all of a device's work."
synchronize(target::AbstractString)::Nothing = @call synchronize(Device(target)::Device)

"The most threads that a call would use. They are Mezzo's own, not Julia's."
num_threads()::Int = @call num_threads()::Int32

"Zero goes back to the default. Results do not depend on it."
set_num_threads(count::Integer)::Nothing = @call set_num_threads(count::Int32)
