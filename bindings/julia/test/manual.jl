const ROOT = joinpath(@__DIR__, "..", "..", "..")
const MANUAL = joinpath(ROOT, "docs")
const RELEASES = filter(
    folder -> isdigit(basename(folder)[1]),
    readdir(joinpath(ROOT, "tests", "frozen"); join = true),
)

"The blocks of Julia in a manual's page."
function examples(folder::String)::Vector{String}
    page = read(joinpath(folder, "julia.md"), String)
    [found[1] for found in eachmatch(r"```julia\n(.*?)```"s, page)]
end

"The GPU package that an example needs, or `nothing`."
function package_of(example::String)::Union{String,Nothing}
    found = match(r"^using .*\b(CUDA|OpenCL)\b"m, example)
    isnothing(found) ? nothing : found[1]
end

"The examples that pass `wanted`, in the current manual and in each release's where they differ."
function programs(wanted::Function)::Vector{Vector{String}}
    manuals = [MANUAL; joinpath.(RELEASES, "manual")]
    unique(filter(!isempty, [filter(wanted, examples(folder)) for folder in manuals]))
end

"Runs each manual's wanted examples as one program."
function examples_run(wanted::Function)::Bool
    found = programs(wanted)
    !isempty(found) && all(blocks -> include_string(Module(), join(blocks) * "true"), found)
end
