#!/usr/bin/env bash
# cluster.sh WORK CGROUP KUBERNETES_BIN COMMAND...: bring up one node, and run COMMAND beside it.
# The images come on stdin, and WORK/images.json names them.
# scripts/test-kubernetes starts this in new namespaces.
set -euo pipefail
work=$1 cgroup=$2 programs=$3
shift 3
(($$ == 1)) || { echo "this must be the first process of new namespaces" >&2; exit 2; }

# The node is also the API's Service address, since there is no kube-proxy to route to one.
node=10.96.0.1
state=$work/state
mkdir "$state"
mount -t tmpfs tmpfs "$state"
for folder in /run /var/log; do mount -t tmpfs tmpfs $folder; done
mkdir -p "$state"/{bin,cni,log,lib,lib-work}
# The kubelet and the network plugins write under /var/lib whatever they are told.
mount -t overlay overlay -o "lowerdir=/var/lib,upperdir=$state/lib,workdir=$state/lib-work" /var/lib
# The kubelet would set these for the whole machine.
for setting in vm/overcommit_memory vm/panic_on_oom kernel/panic kernel/panic_on_oops kernel/keys/root_max{keys,bytes}; do
  cat "/proc/sys/$setting" >"$state/${setting//\//.}"
  mount --bind "$state/${setting//\//.}" "/proc/sys/$setting"
done
# There is no name server here, and a look-up should fail at once.
echo "nameserver 127.0.0.1" >"$state/resolv.conf"
[[ -e /etc/resolv.conf ]] && mount --bind "$state/resolv.conf" /etc/resolv.conf
mount --make-rshared /
hostname localhost
ip link set lo up
ip address add $node/32 dev lo
ip route add default dev lo src $node

if [[ -f /sys/fs/cgroup/cgroup.controllers ]]; then
  mkdir "/sys/fs/cgroup/$cgroup"
else
  for hierarchy in /sys/fs/cgroup/*/; do mkdir -p "$hierarchy$cgroup"; done
  for list in cpus mems; do cat "/sys/fs/cgroup/cpuset/cpuset.$list" >"/sys/fs/cgroup/cpuset/$cgroup/cpuset.$list"; done
fi

ln -s "$programs"/kube* "$state/bin/"
export PATH=$state/bin:$PATH KUBECONFIG=$state/kubeconfig CLUSTER_STATE=$state CLUSTER_NODE=$node
unset {http,https,all}_proxy {HTTP,HTTPS,ALL}_PROXY

start() { "$@" >"$state/log/$1" 2>&1 & }

await() {
  local deadline=$((SECONDS + 180))
  until "$@" >"$state/log/await" 2>&1; do
    if ((SECONDS > deadline)); then
      echo "the cluster did not come up: $*" >&2
      tail -n 15 "$state"/log/* >&2
      exit 1
    fi
    sleep 0.5
  done
}

openssl req -x509 -newkey rsa:2048 -nodes -days 1 -subj /CN=kubernetes -addext "subjectAltName=IP:$node" \
  -keyout "$state/api.key" -out "$state/api.crt" 2>/dev/null
token=$(openssl rand -hex 16)
echo "$token,admin,admin,system:masters" >"$state/tokens.csv"
cat >"$KUBECONFIG" <<END
apiVersion: v1
kind: Config
clusters: [{name: test, cluster: {server: "https://$node", certificate-authority: $state/api.crt}}]
users: [{name: admin, user: {token: "$token"}}]
contexts: [{name: test, context: {cluster: test, user: admin}}]
current-context: test
END
cat >"$state/containerd.toml" <<END
version = 2
root = "$state/containerd"
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "pause:local"
restrict_oom_score_adj = true
disable_apparmor = true
cni = {bin_dir = "/usr/lib/cni", conf_dir = "$state/cni"}
END
# The bridge plugin enforces no NetworkPolicy.
cat >"$state/cni/pods.conflist" <<END
{"cniVersion": "1.0.0", "name": "pods", "plugins": [{"type": "bridge", "bridge": "pods", "isDefaultGateway": true,
  "ipam": {"type": "host-local", "subnet": "10.244.0.0/16"}}]}
END
cat >"$state/kubelet.yaml" <<END
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
address: 127.0.0.1
authentication: {anonymous: {enabled: true}, webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
cgroupDriver: cgroupfs
cgroupRoot: /$cgroup
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
makeIPTablesUtilChains: false
failSwapOn: false
resolvConf: $state/resolv.conf
volumePluginDir: $state/plugins
evictionHard: {memory.available: 100Mi}
imageGCHighThresholdPercent: 100
END

start containerd --config "$state/containerd.toml"
start etcd --data-dir "$state/etcd"
start kube-apiserver --etcd-servers http://127.0.0.1:2379 --secure-port 443 --advertise-address $node \
  --tls-cert-file "$state/api.crt" --tls-private-key-file "$state/api.key" --token-auth-file "$state/tokens.csv" \
  --service-account-key-file "$state/api.key" --service-account-signing-key-file "$state/api.key" \
  --service-account-issuer "https://$node" --service-cluster-ip-range 10.96.0.0/24 --authorization-mode RBAC \
  --kubelet-preferred-address-types Hostname

await ctr version
ctr -n k8s.io images import - >/dev/null
python "$(dirname "$0")/images.py" "$work"

await kubectl get --raw /readyz
start kube-controller-manager --kubeconfig "$KUBECONFIG" --leader-elect=false --secure-port 0 \
  --flex-volume-plugin-dir "$state/plugins" \
  --root-ca-file "$state/api.crt" --service-account-private-key-file "$state/api.key"
start kube-scheduler --kubeconfig "$KUBECONFIG" --leader-elect=false --secure-port 0
start kubelet --kubeconfig "$KUBECONFIG" --config "$state/kubelet.yaml" --root-dir "$state/kubelet" --node-ip $node
await kubectl wait --for condition=Ready node/localhost --timeout 5s
await kubectl get serviceaccount default

"$@" &
wait $!
