"""`check --exports`."""

from workshop import LDPROOF

SOURCE = """#include <vector>
    namespace geo {
    struct Shape { virtual ~Shape(); };
    Shape::~Shape() {}
    int area(const char*) { return 0; }
    namespace detail { int scratch() { std::vector<int> v(3); return v[0]; } }
    }
    extern "C" int geo_version() { return 1; }"""
TIGHT = "GEO_1 { global: _ZN3geo4area*; geo_version; local: *; };"


def test_exports_are_grouped_and_leaks_are_noted(w):
    answer = w.ldproof("check", "--exports", w.library("libgeo.so", SOURCE, cxx=True))
    answer.assert_silent()
    rows = {scope: int(count) for count, scope in map(str.split, answer.stdout.split("\n\n")[0].splitlines())}
    assert (rows["geo"], rows["(C)"]) == (8, 1)
    assert sum(rows.values()) == len(w.must("nm", "-D", "--defined-only", "libgeo.so").splitlines())
    internal, standard = answer.notes
    assert internal["evidence"] == ["geo::detail::scratch()"] and "standard library" in standard["message"]


def test_a_tight_library_leaks_nothing(w):
    answer = w.ldproof(
        "check", "--exports", "--all", w.library("libgeo.so", SOURCE, w.version_script(TIGHT), cxx=True)
    )
    assert (
        answer.notes == []
        and "exports 2 symbols" in answer.stdout
        and "geo::area(char const*)" in answer.stdout
    )


def test_a_list_catches_both_directions(w):
    library = w.library("libgeo.so", SOURCE, w.version_script(TIGHT), cxx=True)

    def against(text):
        return w.ldproof("check", "--exports", library, "--exports-list", w.write("list", text))

    against("# public\ngeo::*\ngeo_version # since 1\n").assert_silent()
    against("geo::area(char const*)\ngeo_*\n").assert_silent()
    extra = against("geo_version\n")
    assert (extra.status, extra.only("baseline-drift")["evidence"]) == (1, ["geo::area(char const*)"])
    assert against("geo::*\ngeo_version\n_ZN3geo3oldEv\n").only("baseline-drift")["evidence"] == [
        "geo::old()"
    ]


def test_a_saved_list_is_met_until_the_library_changes(w):
    library = w.library("libgeo.so", SOURCE, cxx=True)
    w.must(LDPROOF, "check", library, "--save-exports", "list")
    w.ldproof("check", library, "--exports-list", "list").assert_silent()
    w.library("libgeo.so", SOURCE + "int added;", cxx=True)
    assert w.ldproof("check", library, "--exports-list", "list").only("baseline-drift")["evidence"] == [
        "added"
    ]


def test_what_is_no_library_is_refused(w):
    done = w.run(LDPROOF, "check", "--exports", w.write("notes.txt", "some words\n"))
    assert done.returncode == 2 and "notes.txt" in done.stderr
