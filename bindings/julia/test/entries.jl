@testset "entries keep their order on $device" for device in DEVICES
    on(x) = Mezzo.to(x, device)
    swap = SparseMatrix{Float16}([2, 1], [1, 2], [1, 1], 2, 2; device)
    @test wide(Mezzo.with_values(swap, on(Float16[2, 3])) * on(Float16[1, 10])) == [30, 2]

    Q = sparse([7.0 10; 15 22])
    A = SparseMatrix{Float16}(Q; device)
    @test sparse(Mezzo.with_values(A, nonzeros(Q))) == Q
    @test sparse(Mezzo.with_values(A', nonzeros(Q))) == Q'
    @test findnz(A) == findnz(Q)
    @test !Mezzo.is_coalesced(A) && Mezzo.is_coalesced(Mezzo.coalesce(A))
    @test Mezzo.entry_indices(Mezzo.coalesce(A)) == ([1, 1, 2, 2], [1, 2, 1, 2])
    samples = Mezzo.sddmm!(on(zeros(Float32, 4)), A, on([1.0f0; 2;;]), on([1.0f0; 10;;]))
    @test wide(samples) == [1, 2, 10, 20]

    for (repeats, terms, wanted) in ((:keep, 3, [5, 7, 4]), (:sum, 2, [7.5, 8, 7]))
        G = SparseMatrix{Float16}([3, 3, 3], [1, 1, 2], ones(3), 3, 3; device, repeats)
        @test (nnz(G), Mezzo.num_entries(G), Mezzo.repeats(G)) == (terms, 3, repeats)
        node(reduce) = wide(mul!(on(zeros(Float32, 3)), G, on(Float16[4, 7, 0]); reduce))[3]
        @test node.([:mean, :max, :min]) == wanted
        @test sparse(G) == [0 0 0; 0 0 0; 2 1 0]
    end
end

@test sparse(SparseMatrix(1:2, 1:2, 1:2, 2, 2)) == [1 0; 0 2]
@test_throws "repeats is :drop" SparseMatrix([1], [1], [1.0], 1, 1; repeats = :drop)
@test_throws MezzoError SparseMatrix([0], [1], [1.0], 1, 1)
@test_throws MezzoError Mezzo.with_values(SparseMatrix([1, 1], [1, 1], [1.0, 2], 1, 1), [1.0])
