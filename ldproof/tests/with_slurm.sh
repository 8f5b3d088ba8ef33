#!/usr/bin/env bash
# usage: with_slurm.sh COMMAND...
# Runs the command beside a one-node Slurm. The daemons live in namespaces of their own, so they are
# reachable from nowhere else and end with the command. Needs root.
set -euo pipefail
[ $$ = 1 ] || exec unshare --net --pid --fork --kill-child --mount-proc "$0" "$@"
PATH=$PATH:/usr/sbin
ip link set lo up
# Name lookups give no IPv4 answer while 127.0.0.1 is the only address.
ip address add 127.0.0.2/8 dev lo

state=$(mktemp -d)
# The daemons write until they end, so their files are detached and not deleted.
mount -t tmpfs -o mode=755 tmpfs "$state"
trap 'umount --lazy "$state"; rmdir "$state"' EXIT
export SLURM_CONF=$state/slurm.conf
cat >"$SLURM_CONF" <<CONF
ClusterName=test
SlurmctldHost=$(hostname -s)(127.0.0.1)
SlurmUser=root
AuthInfo=socket=$state/munge.socket,cred_expire=5
StateSaveLocation=$state/controller
SlurmdSpoolDir=$state/node
SlurmctldPidFile=$state/controller.pid
SlurmdPidFile=$state/node.pid
ProctrackType=proctrack/pgid
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
NodeName=$(hostname -s) NodeAddr=127.0.0.1 CPUs=1
PartitionName=all Nodes=ALL Default=YES State=UP
CONF

mungekey --create --keyfile="$state/munge.key"
munged --force --socket="$state/munge.socket" --key-file="$state/munge.key" --pid-file="$state/munge.pid" \
  --log-file="$state/munge.log" --seed-file="$state/munge.seed"
slurmctld -D >"$state/controller.log" 2>&1 &
slurmd -D >"$state/node.log" 2>&1 &
until [ "$(sinfo --noheader --format=%t 2>/dev/null)" = idle ]; do
  [ $SECONDS -lt 60 ] || { tail "$state"/*.log >&2; exit 1; }
  sleep 0.5
done
"$@"
