#!/usr/bin/env bash
# A private PostgreSQL cluster on loopback, for tests and benchmarks.
#   postgres.sh create FOLDER    makes and starts one in an empty folder, and prints its URL
#   postgres.sh start|stop|crash FOLDER
set -euo pipefail
verb=$1 folder=$2

# Debian keeps the server's programs off the PATH.
PATH=$PATH:$(ls -d /usr/lib/postgresql/*/bin 2> /dev/null | sort -V | tail -n 1 || true)
cd "$folder"

# PostgreSQL refuses to run as root.
server() { if [ "$(id -u)" = 0 ]; then setpriv --reuid postgres --regid postgres --init-groups "$@"; else "$@"; fi; }
start() { server pg_ctl start --silent --pgdata data --log log; }

case $verb in
  create)
    read -r port password < <(node -e '
      const probe = net.createServer().listen(0, "127.0.0.1", () => {
        console.log(probe.address().port + " " + crypto.randomUUID())
        probe.close()
      })')
    echo "$password" > password
    if [ "$(id -u)" = 0 ]; then chown -R postgres .; fi
    server initdb --pgdata data --username pawl --pwfile password --auth scram-sha-256 \
      --encoding UTF8 --locale C.UTF-8 --no-sync > /dev/null
    printf '%s\n' "listen_addresses = '127.0.0.1'" "port = $port" "unix_socket_directories = ''" \
      'max_connections = 300' >> data/postgresql.conf
    start
    echo "postgres://pawl:$password@127.0.0.1:$port/postgres"
    ;;
  start) start ;;
  stop) server pg_ctl stop --silent --pgdata data --mode fast ;;
  crash) server pg_ctl stop --silent --pgdata data --mode immediate ;;
  *) echo "Unknown verb: $verb" >&2; exit 2 ;;
esac
