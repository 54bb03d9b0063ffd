# usage: sh gated-task.sh NAME [stubborn]
# Writes to the ledger, waits until the test opens its gate, and exits with what is in the gate's file.
me="$1 $FANFOLD_RANK"
exec 8>>"lock.$1.$FANFOLD_RANK"
flock -n 8 || echo "twice $me" >>ledger
if [ -n "$CUDA_VISIBLE_DEVICES" ]; then
  exec 9>>"gpu.$CUDA_VISIBLE_DEVICES"
  flock -n 9 || echo "overlap $me" >>ledger
fi
[ "$2" != stubborn ] || trap '' TERM
flock -s "gate.$1.$FANFOLD_RANK" true &
[ "$2" != stubborn ] || trap 'echo "term $me" >>ledger' TERM
echo "start $me $FANFOLD_POOL_ATTEMPT ${FANFOLD_POOL_LATE:-0}" >>ledger
if [ "$2" = stubborn ]; then
  until wait; do :; done
else
  wait $! || exit
fi
read -r status <"gate.$1.$FANFOLD_RANK"
echo "end $me" >>ledger
exit "${status:-0}"
