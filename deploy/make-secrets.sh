#!/bin/sh
# Makes what the demo clusters need, in a folder for each service below $1.
# Run again, it keeps every password and key, and renews the certificates if they expire within 30 days.
set -eu
umask 077
mkdir -p "$1"
cd "$1"
mkdir -p postgres kafka node client

once() { [ -s "$1" ] || printf %s "$2" >"$1"; }

once postgres/password "$(openssl rand -hex 24)"
once client/alice.key "$(openssl rand -hex 24)"
once client/bob.key "$(openssl rand -hex 24)"
once node/encryption-keys "$(openssl rand -base64 32)"
once node/operator-key "$(openssl rand -hex 24)"
once node/api-keys "alice:$(cat client/alice.key),bob:$(cat client/bob.key)"
once node/database-url "postgres://a2a:$(cat postgres/password)@postgres:5432/a2a?sslmode=verify-full"

certify() {
  service=$1 names=$2
  shift 2
  openssl req -x509 -days 825 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj "/CN=a2a-demo $service" \
    -addext "subjectAltName=$names" -keyout "$service/tls.key" -out "$service/tls.crt" "$@" 2>/dev/null
}

if ! openssl x509 -checkend 2592000 -noout -in client/ca.crt >/dev/null 2>&1; then
  mkdir -p ca
  certify ca DNS:ca.invalid -addext basicConstraints=critical,CA:TRUE -addext keyUsage=critical,keyCertSign
  for entry in postgres=DNS:postgres kafka=DNS:kafka node=DNS:node-a,DNS:node-b,DNS:a2a-cluster,DNS:a2a-cluster-grpc; do
    certify "${entry%%=*}" "${entry#*=},DNS:localhost,IP:127.0.0.1" -CA ca/tls.crt -CAkey ca/tls.key \
      -addext basicConstraints=critical,CA:FALSE
  done
  cat kafka/tls.key kafka/tls.crt >kafka/keystore.pem
  for service in kafka node client; do cp ca/tls.crt "$service/ca.crt"; done
  # With its key gone, the authority can vouch for nothing else.
  rm -r ca
fi

# The users that the images run as.
if [ "$(id -u)" = 0 ]; then
  chown -R 999:999 postgres
  chown -R 1000:1000 kafka node client
fi
