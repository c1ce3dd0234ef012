# Written against Mezzo 0.2.0.
set -eu
here=$(dirname "$0")

# has FILE KEY...
has() {
  file=$1
  shift
  for key; do grep -q "\"$key\"" "$file"; done
}

printf '%%%%MatrixMarket matrix array real general\n3 1\n1\n10\n100\n' >x.mtx

# gives WANTED A [OPTION...] multiplies A by x.
gives() {
  wanted=$1 a=$2
  shift 2
  mezzo matmul "$a" x.mtx "$@" -o y.mtx >/dev/null
  [ "$(grep -v % y.mtx | tail -n +2 | xargs)" = "$wanted" ]
}

gives "500 2" "$here/kept.safetensors" --reduce max
gives "659706976665600 2199023255552" "$here/summed.safetensors" --out-dtype f64

printf 'id,from,to,cost\n7,0,1,2\n8,1,2,3\n' >a.csv
tar -czf a.tar.gz a.csv x.mtx
gives "20 302 30" a.tar.gz:a.csv --columns from,to,cost --symmetric
printf '+1 1:2 2:3\n' >a.libsvm
gives 32 a.libsvm --index-base 1 --features 3

{
  printf '%%%%MatrixMarket matrix array real general\n1 32\n6\n'
  yes 2.75 | head -n 31
} >w.mtx
mezzo convert w.mtx fc.weight.safetensors >/dev/null
mezzo convert fc.weight.safetensors small.safetensors --scheme mxfp4 --layout compressed-tensors >/dev/null
mezzo convert small.safetensors wide.safetensors --scheme none --dtype f32 >/dev/null
mezzo convert wide.safetensors:fc.weight back.mtx >/dev/null
[ "$(tail -n 32 back.mtx | uniq | xargs)" = "6 3" ]
mezzo inspect wide.safetensors --json >report
has report reading bytes schemes

[ "$(mezzo matmul w.mtx w.mtx --transpose-a -o w.mtx 2>/dev/null || echo $?)" = 1 ]
mezzo matmul w.mtx w.mtx --transpose-a -o w.mtx --force >/dev/null
echo passed
