struct Quaternion
    s::Float32
    i::Float32
    j::Float32
    k::Float32
end

struct RGBA
    r::UInt8
    g::UInt8
    b::UInt8
    a::UInt8
end

const LANES = (Int8, Int16, Int32, Int64, UInt8, UInt16, UInt32, UInt64, Float16, Float32, Float64)

@testset "Vec{$N,$T}" for T in LANES, N in (2, 3, 4, 8, 16)
    V, room = Vec{N,T}, N == 3 ? 4 : N
    @test sizeof(V) == room * sizeof(T)
    x = Mezzo.aligned(V, 2; alignment = 8)
    @test UInt(pointer(x)) % sizeof(V) == 0
    x[1], x[2] = V(7), V(1:N...)
    @test GC.@preserve(x, unsafe_load(Ptr{T}(pointer(x)), room + N)) == N
    @test (x[2]*2+x[1])[N] === T(2N + 7)
    @test all(device -> Mezzo.to(Mezzo.to(x, device), "cpu") == x, DEVICES)
end

v = Vec(1.0f0, 2, 3)
@test (v.x, v.z, v[end], v[3, 1]) === (1.0f0, 3.0f0, 3.0f0, Vec(3.0f0, 1.0f0))
@test Base.setindex(v, 5, 2) == Vec(1, 5, 3)
@test -v / 2 === Vec{3,Float32}(-0.5, -1, -1.5)
@test dot(v, v) === 14.0f0 && sum(v) == 6
@test dot(Vec{2,Float16}(300), Vec{2,Float16}(300)) === 180_000.0f0
@test Vec{4,UInt8}(200) + 100 === Vec{4,UInt8}(44)
@test repr(v) == "Vec{3, Float32}(1.0, 2.0, 3.0)"
@test_throws BoundsError v.w
@test_throws ArgumentError Vec(1, 2, 3, 4, 5)
@test_throws DimensionMismatch Vec{3,Float32}(1, 2)
@test UInt(pointer(Mezzo.aligned(Float16, 3, 5))) % 4096 == 0

@testset "as other things, on $device" for device in DEVICES
    viewed(T, x) = Mezzo.to(reinterpret(T, Mezzo.to(x, device)), "cpu")
    @test viewed(ComplexF16, [Vec{2,Float16}(1, 2)]) == [1 + 2im]
    @test viewed(Quaternion, [Vec{4,Float32}(1, 2, 3, 4)]) == [Quaternion(1, 2, 3, 4)]
    @test viewed(RGBA, [Vec{4,UInt8}(1, 2, 3, 4)]) == [RGBA(1, 2, 3, 4)]
    @test viewed(Vec{4,UInt8}, [RGBA(1, 2, 3, 4)]) == [Vec(1, 2, 3, 4)]

    points = Mezzo.to([Vec{3,Float16}(2, 4, 6), Vec{3,Float16}(8, 10, 12)], device)
    @test Mezzo.to(Mezzo.scal!(0.5, points), "cpu") == [Vec(1, 2, 3), Vec(4, 5, 6)]
    @test wide(Mezzo.gemm('T', 'N', points, points)) == [14 32; 32 77]
end
