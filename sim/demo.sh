#!/usr/bin/env bash
# Runs the whole product on simulated data until Ctrl-C. DEMO_DIR is where it keeps its data.
set -euo pipefail
cd "$(dirname "$0")/.."

PATH=$PWD/build/bin:$PATH
folder=$(realpath --canonicalize-missing "${DEMO_DIR:-build/demo}")
mkdir -p "$folder"
children=()

stop_all() {
  trap '' HUP INT PIPE TERM
  set +e  # The terminal may be gone.
  echo
  echo "Stopping. The data stays in $folder."
  # The last one started stops first, so that the agents go before their broker.
  for ((i = ${#children[@]} - 1; i >= 0; i--)); do
    kill -TERM "${children[i]}" 2>/dev/null || true
    wait "${children[i]}" || true
  done
}
trap stop_all EXIT
trap 'exit 0' HUP INT TERM

# start NAME COMMAND...: in the background, out of the terminal's reach, logging to NAME.log.
start() {
  setsid setpriv --pdeathsig TERM "${@:2}" >"$folder/$1.log" 2>&1 &
  children+=($!)
  names[$!]=$1
}
declare -A names

check_children() {
  for child in "${children[@]}"; do
    kill -0 "$child" 2>/dev/null && continue
    echo "The ${names[$child]} has stopped:" >&2
    tail "$folder/${names[$child]}.log" >&2
    exit 1
  done
}

enrol() {
  [[ -f $folder/$1/edge.toml ]] || WAYBILL_LOG=warn waybill gateway add "$@" --out "$folder/$1" >/dev/null
}

echo "Starting Mosquitto, Kafka, Postgres and the stages..."
rm -f "$folder/cloud/env"
if [[ ! -f $folder/cloud/waybill.toml ]]; then
  mkdir -p "$folder/cloud"
  cat >"$folder/cloud/waybill.toml" <<END
[[group]]
name = "transit"
vehicles = ["utrecht-*"]
disabled = ["hard_brake", "idling", "speeding", "geofence_enter", "geofence_exit"]
END
fi
start cloud waybill up --dir "$folder/cloud" --ports auto
until [[ -f $folder/cloud/env ]]; do
  check_children
  sleep 0.2
done
mapfile -t settings <"$folder/cloud/env"
export "${settings[@]}"

waybill-sim fleet --fences "$folder/fences.geojson"
waybill geofence add --replace "$folder/fences.geojson" >/dev/null

echo "Starting 45 simulated vehicles on three gateways..."
gateways=()
for name in depot-east depot-north depot-west; do
  enrol "$name" --vehicles '*'
  gateways+=(--gateway "$folder/$name")
done
start fleet waybill-sim fleet --vehicles 45 "${gateways[@]}" \
  --duplicates 0.01 --disorder 0.005 --broken 0.0005

echo "Starting a simulated transit network, and a gateway that polls it..."
: >"$folder/feed.log"
start feed waybill-sim transit --listen 127.0.0.1:0
until feed=$(grep --only-matching 'http://[0-9.:]*' "$folder/feed.log"); do
  check_children
  sleep 0.2
done
enrol transit --feeds 'utrecht-*'
{
  cat "$folder/transit/edge.toml"
  for part in trip-updates:15s vehicle-positions:5s alerts:60s; do
    cat <<END

[[source]]
name = "utrecht-${part%:*}"
format = "gtfs-rt"
poll = "$feed/${part%:*}.pb"
interval = "${part#*:}"
gtfs = "$feed/gtfs.zip"
END
  done
} >"$folder/transit/demo.toml"
rm -f "$folder"/transit/gtfs-*.zip
start transit waybill-edge run --config "$folder/transit/demo.toml"

cat <<END

Waybill is running. All of its data is simulated.

  Dashboard   $WAYBILL_URL/#token=$WAYBILL_TOKEN

In another terminal:

  set -a; . ${folder@Q}/cloud/env; set +a
  psql "\$WAYBILL_DB" -c 'SELECT vehicle_id, freshness, speed_kph FROM api.vehicles'
  build/bin/waybill audit

BMW publishes 8 s late, so its vehicles read "delayed". Ctrl-C stops everything.

END

while true; do
  sleep 5 &
  wait $!
  check_children
  totals=$(waybill audit --json || true)
  if [[ $totals =~ \"delivered\":([0-9]+),\"buffered\":([0-9]+) ]]; then
    echo "$(date +%T)  ${BASH_REMATCH[1]} records delivered, ${BASH_REMATCH[2]} waiting on gateways"
  fi
done
