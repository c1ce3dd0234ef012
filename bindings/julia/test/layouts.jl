given, B = sparse(whole(Float64, 6, 5)), whole(Float16, 5, 3)
names = Mezzo.sparse_layouts()
@test first(names) == "rows"

@testset "$layout" for layout in ["auto"; names]
    A = SparseMatrix{Float16}(given; layout)
    @test Mezzo.layout(A) == Mezzo.layout(Mezzo.with_values(A, nonzeros(given))) == layout
    @test Mezzo.layout_for(A, 3) in names
    @test A * B == Mezzo.optimize(A, 3) * B == given * B
end

measured = Mezzo.optimize(SparseMatrix{Float16}(given), 3, Float32; measure = true)
@test Mezzo.layout(measured) in names && measured * B == given * B
@test_throws "spiral" SparseMatrix(given; layout = "spiral")
