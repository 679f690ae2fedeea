# Adds a letter to _vitals for a word that is no option: a Read verb, a Manager or Service setting,
# a Change verb, or x for any other.
vitals_note_word() {
	case $1 in
	@READ_VERBS@) _vitals=${_vitals}R ;;
	@MANAGER_SETTINGS@) _vitals=${_vitals}M ;;
	@SERVICE_SETTINGS@) _vitals=${_vitals}S ;;
	@CHANGE_VERBS@) _vitals=${_vitals}C ;;
	*) _vitals=${_vitals}x ;;
	esac
}

# _vitals starts with U if an Unknown option comes before the verb, which may then be its value.
vitals_is_read() {
	shift 2
	_vitals=
	while [ $# -gt 0 ]; do
		case $1 in
		--)
			shift
			break
			;;
		@LONG_HELP@) return 0 ;;
		--*=* | @LONG_FLAGS@) ;;
		@LONG_WITH_VALUE@) [ $# -lt 2 ] || shift ;;
		--*) _vitals=${_vitals:-U} ;;
		-?*)
			case ${1%%[@SHORT_WITH_VALUE@]*} in
			*h*) return 0 ;;
			-*[!@SHORT_FLAGS@]*) _vitals=${_vitals:-U} ;;
			esac
			case $1 in "${1%%[@SHORT_WITH_VALUE@]*}"?) [ $# -lt 2 ] || shift ;; esac
			;;
		*) vitals_note_word "$1" ;;
		esac
		shift
	done
	while [ $# -gt 0 ]; do
		vitals_note_word "$1"
		shift
	done
	case $_vitals in U?C*) return 1 ;; esac
	case ${_vitals#U} in '' | R* | M | S | S?) return 0 ;; esac
	return 1
}
