#!/usr/bin/env bash
# usage: ranks.sh COUNT PROGRAM [ARGUMENT...]
# Runs ranks on this machine alone, however few cores it has, each with one thread by default. Only
# Open MPI reads these variables, and needs them.
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
export OMPI_MCA_rmaps_base_oversubscribe=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe
export OMPI_MCA_hwloc_base_binding_policy=none PRTE_MCA_hwloc_default_binding_policy=none
export OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader OMPI_MCA_oob_tcp_if_include=lo
export OMPI_MCA_orte_execute_quiet=1 OMPI_MCA_odls_base_sigkill_timeout=0
export OMP_NUM_THREADS=${OMP_NUM_THREADS:-1}
exec mpirun -n "$@"
