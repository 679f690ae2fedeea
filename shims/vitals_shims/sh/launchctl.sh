vitals_is_read() {
	shift 2
	while :; do
		case ${1-} in asuser | bsexec) ;; *) break ;; esac
		case ${3-} in launchctl | */launchctl) shift 3 ;; *) return 1 ;; esac
	done
	case ${1-help} in
	@LAUNCHCTL_READS@) return 0 ;;
	limit) [ $# -le 2 ] ;;
	umask) [ $# -le 1 ] ;;
	*) return 1 ;;
	esac
}
