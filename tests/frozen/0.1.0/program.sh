# Written against Mezzo 0.1.0.
set -eu

# has FILE KEY...
has() {
  file=$1
  shift
  for key; do grep -q "\"$key\"" "$file"; done
}

printf '%%%%MatrixMarket matrix array real general\n3 1\n1\n10\n100\n' >x.mtx
printf '%%%%MatrixMarket matrix coordinate real general\n2 3 3\n1 1 1\n1 3 2\n2 2 3\n' >a.mtx

mezzo convert a.mtx a.safetensors --dtype f16 --rounding nearest_even >/dev/null
mezzo matmul a.safetensors x.mtx --dtype f16 --out-dtype f32 --device cpu --reproducible -o y.mtx --json >product
[ "$(tail -n 2 y.mtx | xargs)" = "201 30" ]
has product a b result file shape dtype bytes transposed conjugated nnz scaled device kernel threads \
  planning_seconds seconds warnings
mezzo matmul a.mtx y.mtx --transpose-a --reduce max -o z.mtx >/dev/null
[ "$(tail -n 3 z.mtx | xargs)" = "201 90 402" ]

mezzo convert "$(dirname "$0")/matrix.safetensors" stored.mtx >/dev/null
[ "$(tail -n 3 stored.mtx | xargs)" = "1 1 1073741824 1 3 2097152 2 2 2.7939677238464355e-09" ]

mezzo inspect a.mtx --plot a.svg --json >report
has report file metadata tensors skipped recommendation name shape dtype bytes values sparse nnz formats \
  plain scaled overflows subnormals underflows error degraded sentence
mezzo info --json >machine
has machine version devices instruction_set instruction_sets threads descriptions absent

[ "$(mezzo matmul a.mtx y.mtx 2>/dev/null || echo $?)" = 1 ]
[ "$(mezzo matmul 2>/dev/null || echo $?)" = 2 ]
echo passed
