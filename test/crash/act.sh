# Usage: act.sh NAME, or act.sh lookup. It does to the world what world.mjs does.
if [ "$1" = lookup ]; then
  grep "$PAWL_OPERATION_ID" "$WORLD/$PAWL_RUN_ID" || true
else
  echo "{\"did\":\"$1\",\"operation\":\"$PAWL_OPERATION_ID\"}" >> "$WORLD/$PAWL_RUN_ID"
  echo "$1 done"
fi
