import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from focuslock.errors import InputError
from focuslock.sweeps import open_sweep
from focuslock.sweeps.names import positions_from_names
from focuslock.sweeps.table import read_table
from tests.sweeps.stores import flat, folder_of, order_of, write_video

SEEDED = settings(derandomize=True, deadline=None, max_examples=100, database=None)


@pytest.mark.parametrize(
    ("stems", "positions"),
    [
        ("FS-1 FS-2 FS-10", (1, 2, 10)),
        ("-9 -1 0 3", (-9, -1, 0, 3)),
        ("-3 -2 -1", (-3, -2, -1)),
        ("z-2 z0 z+2", (-2, 0, 2)),
        ("FS--2 FS-0 FS-2", (-2, 0, 2)),
        ("run3_z-1.5um run3_z0,25um RUN3_z12um", (-1.5, 0.25, 12)),
        ("001_z7350 002_z7400 003_z7450", (7350, 7400, 7450)),
        ("003_z10 002_z20 001_z30", (10, 20, 30)),
        ("a_2024-05-01_11-59-59 a_2024-05-01_12-00-03 a_2024-05-01_12-01-00", (0, 1, 2)),
        ("IMG_20240501_115959_z5 IMG_20240501_120003_z7 IMG_20240501_120009_z9", (5, 7, 9)),
        ("0_20 0_40 1_40 2_40 3_40 3_60", (0, 0, 1, 2, 3, 3)),
        ("a B c", (0, 1, 2)),
    ],
)
def test_names(tmp_path, stems, positions):
    sweep = open_sweep(folder_of(tmp_path, [f"{stem}.png" for stem in stems.split()]))
    assert sweep.positions == positions
    assert order_of(sweep) == list(range(len(positions)))


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        ("t0_z0.png t0_z1.png t1_z0.png t1_z1.png t2_z0.png t2_z1.png", "ambiguous"),
        ("1_50.png 2_10.png 3_30.png", "ambiguous"),
        ("1_c1.png 2_c2.png 3_c1.png 4_c2.png", "ambiguous"),
        ("1.png 1.jpg 2.png", "same number"),
        ("left1.png left2.png right1.png right2.png", "more than one series"),
    ],
)
def test_ambiguous_names(tmp_path, names, cause):
    with pytest.raises(InputError, match=cause):
        open_sweep(folder_of(tmp_path, names.split()))


@SEEDED
@given(
    st.lists(st.integers(-9999, 9999), min_size=2, max_size=8, unique=True),
    st.sampled_from(["{}", "z_{:+}", "scan2 {:05}", "img-{}um", "f={}_x40"]),
)
def test_any_numbers_come_back(numbers, form):
    numbers = list({*numbers, 0})
    assert positions_from_names([form.format(number) + ".png" for number in numbers]) == numbers


@pytest.mark.parametrize(
    "text",
    [
        "file,position\nb.png,-1.5\na.png,0\nc.png,1200.25\n",
        "\ufeffFile;Position\r\nb.png;-1,5\r\n;\r\n\r\na.png;0\r\nc.png;1.200,25\r\n",
        'Sweep of 1 May,,\n,,\n,Position (µm),File name\n,"-1,5",B.PNG\n,0,a.png\n,"1200,25",c.png',
        "sep=;\n# note\nfile; z\nb.png; \u22121.5\na.png; 0\nc.png; 1'200.25\n",
        "filename\tpos\ttemperature_c\nC:\\x\\c.png\t1.20025e3\t\n./b.png\t-1.5\t20\na.png\t0",
        "b.png,-1.5\na.png,0\nc.png,1200.25\n",
        "position\n0\n-1,5\n1200,25\n",
    ],
)
def test_tables_as_saved(tmp_path, text):
    (folder_of(tmp_path, ["b.png", "a.png", "c.png"]) / "Positions.CSV").write_text(text, "utf-8")
    sweep = open_sweep(tmp_path)
    assert (sweep.positions, order_of(sweep)) == ((-1.5, 0, 1200.25), [0, 1, 2])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("file,position\na.png,1,5\nb.png,2", "line 2 has more cells"),
        ('file,position\na.png,"7,350"\nb.png,900', "line 2: '7,350' could be 7350 or 7.350"),
        ("file;position\na.png;7.350\nb.png;7.400", "could be"),
        ("file,position\na.png,1\nb.png,nan", "line 3: the position 'nan'"),
        ("file,position\na.png,1\nb.png", "line 3: the position ''"),
        ("file,position\na.png,1\nx.png,2", "line 3: there is no file 'x.png'"),
        ("file,position\na.png,1\na.png,2", "listed 2 time"),
        ("file,z,focus\na.png,1,2", "could be the position"),
        ("file,where\na.png,1", "no column is headed 'position'"),
        ("file,position\n", "no frames"),
        ("position\n1\n2\n3", "3 positions for 2 frames"),
    ],
)
def test_bad_tables(tmp_path, text, cause):
    (folder_of(tmp_path, ["a.png", "b.png"]) / "positions.csv").write_text(text)
    with pytest.raises(InputError, match=rf"positions\.csv: .*{cause}"):
        open_sweep(tmp_path)


def test_a_table_places_a_videos_frames(tmp_path):
    path = write_video(tmp_path / "a.avi", [flat(10 * index) for index in range(3)])
    (tmp_path / "positions.csv").write_text("position\n30\n20\n10\n")
    assert (open_sweep(path).positions, order_of(open_sweep(path))) == ((10, 20, 30), [2, 1, 0])


@SEEDED
@given(
    st.lists(st.floats(-1e7, 1e7).map(lambda value: round(value, 3)), min_size=1, max_size=6),
    st.sampled_from([(",", "."), (";", ","), ("\t", ".")]),
)
def test_any_positions_come_back(tmp_path_factory, positions, marks):
    path = tmp_path_factory.getbasetemp() / "positions.csv"
    rows = [("file", "position"), *(("a.png", str(p).replace(".", marks[1])) for p in positions)]
    path.write_text("\n".join(marks[0].join(row) for row in rows))
    assert [entry.position for entry in read_table(path)] == positions
