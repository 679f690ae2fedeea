"""The detached sender."""

from vitals_gatekeeper.alerts.delivery import send_waiting

if __name__ == "__main__":
    send_waiting()
