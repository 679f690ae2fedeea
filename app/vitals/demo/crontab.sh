#!/bin/sh
# A crontab that keeps its table in one file and runs nothing.
table=$HOME/table
case $1 in
-l) cat "$table" 2>/dev/null || { echo "no crontab for demo" >&2; exit 1; } ;;
-r) rm "$table" ;;
-) cat >"$table.new" && mv "$table.new" "$table" ;;
*) echo "usage: crontab -l | -r | -" >&2; exit 1 ;;
esac
