#!/bin/sh
@MARKER@ 1: stands in for @COMMAND@. Written by `vitals install`, which overwrites edits.
#
# Assigning to a variable that the caller exported would change the real binary's environment. So this
# script has one variable, _vitals, and puts it back before every exec. A read costs no fork.
# shellcheck disable=SC2016,SC3013,SC3067 # Python is quoted; dash, bash and busybox have test -ef and -O

@IS_READ@

vitals_is_shim() {
	[ "$1" -ef "$0" ] && return 0
	# dash reads a byte at a time, and a binary's first line can be long. No shim is set-id, as crontab is.
	case $1 in /usr/bin/* | /bin/*) if [ -g "$1" ] || [ -u "$1" ]; then return 1; fi ;; esac
	[ -r "$1" ] || return 1
	{ read -r _vitals && [ "${_vitals#\#!}" != "$_vitals" ] && read -r _vitals; } <"$1" || return 1
	case $_vitals in '@MARKER@'*) return 0 ;; esac
	return 1
}

# Leaves the path in _vitals. $1 is what remains of PATH.
vitals_find_real() {
	while [ -n "$1" ]; do
		set -- "${1#*:}" "${1%%:*}"
		case $2 in
		/*) set -- "$1" "${2%/}/@COMMAND@" ;;
		*) set -- "$1" "./${2:+$2/}@COMMAND@" ;;
		esac
		if [ -f "$2" ] && [ -x "$2" ] && ! vitals_is_shim "$2"; then
			_vitals=$2
			return 0
		fi
	done
	return 1
}

# Python ignores these two signals at start-up, so only the shell can tell whether the caller did.
# A signal that was ignored on entry cannot be trapped. Leaves the letters of those in _vitals.
vitals_find_ignored() {
	_vitals=PX
	trap '_vitals=${_vitals#P}' PIPE
	trap '_vitals=${_vitals%X}' XFSZ
	kill -s PIPE $$
	kill -s XFSZ $$
	trap - PIPE XFSZ
}

# The subshell takes the SIGPIPE if nobody reads stderr.
vitals_warn() {
	(printf '%s\n' "vitals: $1, so this @COMMAND@ call is not checked or journaled. $2" >&2) || :
}

# $1 is the caller's _vitals after an equals sign, or empty if there was none.
vitals_exec() {
	if [ -n "$1" ]; then _vitals=${1#=}; else unset _vitals; fi
	shift
	exec "$@"
}

set -- "${_vitals+=$_vitals}" "$@"
if ! vitals_find_real "${PATH-}:"; then
	echo '@COMMAND@: command not found' >&2
	exit 127
fi
# A path that came from PATH holds no colon, so colons can join values while the arguments shift.
_vitals=$_vitals:$1
shift
set -- "${_vitals#*:}" "${_vitals%%:*}" "$@"

# The arguments are now: the caller's _vitals, the real binary, the caller's arguments.
if vitals_is_read "$@"; then
	vitals_exec "$@"
fi
if [ ! -O "$0" ]; then
	vitals_warn 'the shim belongs to another user' "Shim: $0"
	vitals_exec "$@"
fi
_vitals=@PYTHON@
if [ ! -f "$_vitals" ] || [ ! -x "$_vitals" ]; then
	vitals_warn "$_vitals is gone" "Install vitals again, or delete $0"
	vitals_exec "$@"
fi

vitals_find_ignored
_vitals=$_vitals:$2:$1
shift 2
set -- "${_vitals%%:*}:${LC_CTYPE+=$LC_CTYPE}" "$@"
_vitals=${_vitals#*:}
vitals_exec "${_vitals#*:}" @PYTHON@ -I -c @BOOTSTRAP@ @COMMAND@ "${_vitals%%:*}" "$@"
