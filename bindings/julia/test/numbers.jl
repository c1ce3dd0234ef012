@testset "$T" for (T, bits, most) in (
    (BFloat16, UInt16, 3.3895313892515355e38), (Float8E4M3FN, UInt8, 448),
    (Float8E5M2, UInt8, 57344),
)
    all_of_them = reinterpret.(T, typemin(bits):typemax(bits))
    @test isequal(
        Float32.(all_of_them), Mezzo.convert!(zeros(Float32, size(all_of_them)), all_of_them),
    )
    @test all(x -> isnan(x) || T(Float64(x)) === x, all_of_them)
    @test Float64(floatmax(T)) == most
    @test one(T) + eps(T) > 1 && one(T) + eps(T) / 2 == 1
    @test T(1.5) * T(2) - 1 === T(2)
    @test T(1) + 1.0f0 === 2.0f0 && T(1) + Float16(1) === 2.0f0
    @test T(256) != 257 && Int(T(-3)) == -3 && round(T(2.5)) === T(2)
    @test round(T(2.5), RoundNearestTiesAway) === T(3) && floor(Int, T(2.5)) == 2
    @test hash(T(1.5)) == hash(1.5) && T(1.5) ≈ 1.5
    @test sort(T[2, -1, 0.5]) == [-1, 0.5, 2]
    @test repr(T(1.5)) == "$(nameof(T))(1.5)"
end

@test BFloat16(1 + 2.0^-8 + 2.0^-40) == 1 + 2.0^-7
@test isnan(Float8E4M3FN(1000))
@test BFloat16(1) + Float8E5M2(1) === 2.0f0
@test Mezzo.convert!(zeros(Float8E4M3FN, 2), [1000, 1.01]; saturate = true, rounding = :up) ==
    [448, 1.125]
@test_throws "rounding is :sideways" Mezzo.convert!([0.0], [0.0]; rounding = :sideways)
