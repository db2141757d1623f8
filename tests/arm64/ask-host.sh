#!/bin/sh
# Stands in for a compiler or its like, which `emulate` runs on the host.
request=$HOST_FOLDER/request-$$
printf '%s\0' "$PWD" "${0##*/}" "$@" >"$request.asked"
echo "ask the host: $request" >/dev/console
until [ -s "$request.status" ]; do
    /applets/usleep 100000
done
read -r status <"$request.status"
/applets/cat "$request.out"
/applets/cat "$request.err" >&2
/applets/rm "$request".*
exit "$status"
