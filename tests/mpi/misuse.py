"""What would make MPI end the interpreter raises an error. It starts and ends MPI itself."""

import numpy as np
import pytest
from mpi4py import MPI

import mezzo.mpi

x, entries = np.ones(1), ([1.0], ([0], [0]))


def refused(comm, kind, message):
    for call in (
        lambda: mezzo.mpi.nrm2(comm, x),
        lambda: mezzo.mpi.dot(comm, x, "not an array"),
        lambda: mezzo.mpi.sparse(comm, entries, shape=(1, 1)),
        lambda: mezzo.mpi.distribute(comm, entries, shape=(1, 1)),
        mezzo.mpi.collectively(comm)(lambda: None),
    ):
        with pytest.raises(kind, match=message):
            call()


refused(MPI.COMM_WORLD, ValueError, "not initialised")
MPI.Init()
refused(MPI.COMM_WORLD.Get_group(), TypeError, "not Group")
freed = MPI.COMM_WORLD.Dup()
freed.Free()
refused(freed, ValueError, "MPI_COMM_NULL")
with pytest.MonkeyPatch.context() as patch:
    patch.setattr(MPI, "_handleof", lambda comm: 1)  # Another library has other handles.
    refused(MPI.COMM_WORLD, OSError, "but Mezzo was built with another")
a = mezzo.mpi.sparse(MPI.COMM_SELF, entries, shape=(1, 1))
MPI.Finalize()
refused(MPI.COMM_WORLD, ValueError, "finalised")
with pytest.raises(ValueError, match="finalised"):
    a @ x
