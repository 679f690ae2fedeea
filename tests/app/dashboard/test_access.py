import socket

from tests.support.dashboard import served
from vitals.dashboard import language
from vitals.dashboard.access import Keys


def test_only_the_owners_browser_gets_in(machine):
    with served(machine) as site:
        assert site.address.startswith("http://127.0.0.1:")
        page = site.get("/")
        assert page.status == 200 and "default-src 'none'" in page.headers["content-security-policy"]
        assert site.get("/", Cookie=None).status == 403
        assert site.get("/style.css", Cookie=None).status == 403
        assert site.get("/?token=%E9guess", Cookie=None).status == 403
        assert site.get("/", Host="elsewhere.example").status == 403
        assert site.get("/", Origin="http://elsewhere.example").status == 403
        for origin in (None, "null", "http://127.0.0.1:1"):
            assert site.request("POST", "/preferences", "theme=dark", Origin=origin).status == 403
        assert site.get("/preferences?theme=dark").status == 405
        assert (
            site.post("/preferences", theme="dark", back="//elsewhere.example").headers["location"]
            == "/elsewhere.example"
        )
        assert site.post("/preferences", theme="x" * 1_100_000).status == 413
        assert site.get("/no/such/page").status == 404


def test_the_key_given_to_the_browser_works_once():
    keys = Keys(4300)
    once = keys.single_use()
    assert [keys.redeem(once), keys.redeem(once), keys.redeem(""), keys.is_secret(once)] == [
        True,
        False,
        False,
        False,
    ]


def test_a_busy_port_is_named(machine):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = machine.sh(f"vitals dashboard --no-open --port {taken.getsockname()[1]}")
    assert (done.returncode, done.stdout) == (1, "")
    assert "already in use" in done.stderr and "--port" in done.stderr


def test_a_catalogue_in_the_config_folder_adds_a_language(home):
    folder = home / ".config/vitals/locales"
    folder.mkdir(parents=True)
    text = '\ufeffmsgid "Overview"\r\nmsgstr "Übersicht"\r\n\r\nmsgid "%(n)s s"\r\nmsgstr "%(falsch)s s"\r\n'
    (folder / "de.po").write_bytes(text.encode())
    (folder / "fr.po").write_text("not a catalogue")
    language.available.cache_clear()
    german = language.chosen("", "", "fr;q=0.9, de-AT;q=0.8, en;q=0.1")
    assert [german.gettext("Overview"), german.gettext("Usage"), german.gettext("%(n)s s", n=3)] == [
        "Übersicht",
        "Usage",
        "3 s",
    ]
    assert language.chosen("", "de", "en").code == "de"
    assert language.chosen("en", "de", "de").code == "en"
    assert "fr.po" in language.available()[1][0]
    language.available.cache_clear()
