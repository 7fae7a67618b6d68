import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st

from stainwise.errors import InputError
from stainwise.io.binary import TruncatedFileError
from stainwise.io.image import open_image
from stainwise.windows import Window

NAMES = ["DNA", "CD3", "\u03b1SMA", "CD3", "Ki-67"]
LAYOUTS = [
    {},
    {"rowsperstrip": 7, "byteorder": ">"},
    {"rowsperstrip": 1, "compression": "lzw"},
    {"rowsperstrip": 100, "compression": "packbits"},
    {"rowsperstrip": 7, "compression": "zlib", "predictor": True, "byteorder": ">"},
    {"tile": (32, 48)},
    {"tile": (32, 16), "compression": "zstd", "bigtiff": True},
    {"tile": (64, 64), "compression": "jpeg2000", "compressionargs": {"reversible": True}},
    {"planarconfig": "separate", "rowsperstrip": 11},
    {"planarconfig": "separate", "tile": (32, 32), "compression": "zlib"},
]


def ome_xml(blocks="<TiffData/>", sizes='SizeX="90" SizeY="150" SizeC="5"'):
    return f'<?xml version="1.0"?><OME><Image><Pixels DimensionOrder="XYCZT" {sizes}>{blocks}</Pixels></Image></OME>'


def write_described(path, pixels, description):
    tifffile.imwrite(path, pixels, description=description, metadata=None, photometric="minisblack")
    return path


@pytest.mark.parametrize("layout", LAYOUTS, ids=str)
def test_any_window_of_any_layout(tmp_path, planes, layout):
    tifffile.imwrite(tmp_path / "a.tif", planes, photometric="minisblack", **layout)
    image = open_image(tmp_path / "a.tif")
    assert (image.shape, image.dtype, image.names) == ((150, 90), np.uint16, [None] * 5)

    @given(st.integers(0, 4), st.tuples(*[st.integers(0, 150)] * 2), st.tuples(*[st.integers(0, 90)] * 2))
    def check(channel, rows, columns):
        window = Window(min(rows), min(columns), max(rows), max(columns))
        np.testing.assert_array_equal(image.read(channel, window), planes[channel][window.slices], strict=True)

    check()


@pytest.mark.parametrize("dtype", ["u1", "i2", "u4", "i8", "f2", "f4", "f8"])
def test_stored_values_of_any_type(tmp_path, pixels_of, dtype):
    pixels = np.arange(-60, 60).reshape(2, 6, 10).astype(dtype)
    if pixels.dtype.kind == "f":
        pixels[0, 0, 0] = np.nan
    tifffile.imwrite(tmp_path / "a.tif", pixels, byteorder=">")
    np.testing.assert_array_equal(pixels_of(open_image(tmp_path / "a.tif")), pixels, strict=True)


@pytest.mark.parametrize(
    "layout",
    [
        {"photometric": "rgb"},
        {"photometric": "rgb", "compression": "jpeg", "tile": (32, 32)},
        {"photometric": "minisblack", "compression": "zlib"},
        {"photometric": "minisblack"},
        {"photometric": "rgb", "ome": True},
    ],
    ids=str,
)
def test_channels_last(tmp_path, planes, pixels_of, layout):
    tifffile.imwrite(tmp_path / "a.tif", np.moveaxis(planes[:3], 0, -1).astype("u1"), **layout)
    expected = np.moveaxis(tifffile.imread(tmp_path / "a.tif"), -1, 0)
    np.testing.assert_array_equal(pixels_of(open_image(tmp_path / "a.tif")), expected)


def test_ome_pyramid_with_names_and_a_label_image(tmp_path, planes, pixels_of):
    with tifffile.TiffWriter(tmp_path / "a.ome.tif", bigtiff=True) as writer:
        writer.write(planes, tile=(32, 32), subifds=1, metadata={"axes": "CYX", "Channel": {"Name": NAMES}})
        writer.write(planes[:, ::2, ::2], tile=(32, 32), subfiletype=1)
        writer.write(planes[0, :20, :20])
    image = open_image(tmp_path / "a.ome.tif")
    assert image.names == NAMES
    np.testing.assert_array_equal(pixels_of(image), planes)


def test_a_plain_pyramid_is_read_but_a_stray_page_is_refused(tmp_path, planes, pixels_of):
    for name, tail in {"pyramid.tif": planes[:, ::2, ::2], "stray.tif": planes[:1, :-1]}.items():
        with tifffile.TiffWriter(tmp_path / name) as writer:
            for plane in (*planes, *tail):
                writer.write(plane, metadata=None)
    np.testing.assert_array_equal(pixels_of(open_image(tmp_path / "pyramid.tif")), planes)
    with pytest.raises(InputError, match=r"channel 6\) is 90 x 149.*90 x 150"):
        open_image(tmp_path / "stray.tif")


def test_ome_planes_follow_the_metadata_even_after_renaming(tmp_path, planes, pixels_of):
    blocks = "".join(
        f'<TiffData FirstC="{4 - i}" IFD="{i}"><UUID FileName="old.tif">u</UUID></TiffData>' for i in range(5)
    )
    path = write_described(tmp_path / "new.tif", planes, ome_xml(blocks))
    np.testing.assert_array_equal(pixels_of(open_image(path)), planes[::-1])


def test_multi_file_ome(tmp_path, planes, pixels_of):
    blocks = "".join(
        f'<TiffData FirstC="{i}" IFD="0"><UUID FileName="{i}.tif">u{i}</UUID></TiffData>' for i in range(5)
    )
    for number, plane in enumerate(planes):
        write_described(tmp_path / f"{number}.tif", plane, ome_xml(blocks))
    (tmp_path / "staged").mkdir()
    (tmp_path / "staged" / "2.tif").symlink_to(tmp_path / "2.tif")
    for path in (tmp_path / "1.tif", tmp_path / "staged" / "2.tif", tmp_path):
        np.testing.assert_array_equal(pixels_of(open_image(path)), planes)
    (tmp_path / "3.tif").unlink()
    with pytest.raises(InputError, match=r"part 3\.tif is missing"):
        open_image(tmp_path / "1.tif")


@pytest.mark.parametrize(
    ("description", "cause"),
    [
        (ome_xml(sizes='SizeX="90" SizeY="150" SizeC="19"'), "truncated.*19 planes.*5 are present"),
        (ome_xml(sizes='SizeX="91" SizeY="150" SizeC="5"'), "metadata claims 91 x 150"),
        (ome_xml(sizes='SizeX="90" SizeY="150" SizeC="1" SizeZ="5"'), "5 Z planes"),
        (ome_xml(sizes='SizeX="90" SizeY="150" SizeC="2000000000"'), "past the limits"),
        (ome_xml(sizes='SizeX="wide"'), "SizeX is 'wide'"),
        (ome_xml("</Pixels></Image><Image><Pixels SizeX='90' SizeY='150'>"), "2 separate images"),
        (ome_xml()[:-9], "damaged XML"),
        ('<!DOCTYPE OME [<!ENTITY a "aa"><!ENTITY b "&a;&a;">]><OME>&b;</OME>', "DOCTYPE"),
        ('<OME><BinaryOnly MetadataFile="a.companion.ome"/></OME>', "one part of a multi-file"),
        ("ImageJ=1.54\nimages=9\nchannels=9\n", "truncated.*9 planes"),
        ("ImageJ=1.54\nimages=4\nchannels=2\nframes=2\n", "2 time points"),
        ('{"shape": [2, 2, 150, 90]}', "Z or time stack"),
    ],
)
def test_bad_metadata_is_refused_for_good(tmp_path, planes, description, cause):
    with pytest.raises(InputError, match=rf"a\.tif.*{cause}") as caught:
        open_image(write_described(tmp_path / "a.tif", planes, description))
    assert caught.value.exit_code == 2


@pytest.mark.parametrize("side", [50_000, 2_000_000_000])
def test_a_header_claiming_an_absurd_size(tmp_path, planes, side):
    tifffile.imwrite(tmp_path / "a.tif", planes[0], tile=(32, 32), metadata=None)
    with tifffile.TiffFile(tmp_path / "a.tif", mode="r+") as tiff:
        for tag in ("ImageWidth", "ImageLength"):
            tiff.pages[0].tags[tag].overwrite(side)
    with pytest.raises(InputError, match=f"{side:,} x {side:,}"):
        open_image(tmp_path / "a.tif")


@pytest.mark.parametrize(
    "layout", [{"ome": True}, {"imagej": True}, {"metadata": None, "compression": "zlib"}], ids=str
)
def test_a_file_cut_anywhere_is_truncated_and_retryable(tmp_path, planes, layout):
    tifffile.imwrite(tmp_path / "a.tif", planes, **layout)
    content = (tmp_path / "a.tif").read_bytes()
    for length in (0, 6, 20, *range(200, len(content), 9001), len(content) - 100):
        (tmp_path / "cut.tif").write_bytes(content[:length])
        with pytest.raises(TruncatedFileError, match=r"cut\.tif is truncated") as caught:
            open_image(tmp_path / "cut.tif")
        assert caught.value.exit_code == 75


def test_only_the_needed_tiles_are_decoded_and_damage_is_named(tmp_path, planes):
    tifffile.imwrite(tmp_path / "a.tif", planes[0], tile=(32, 32), compression="zlib")
    with tifffile.TiffFile(tmp_path / "a.tif") as tiff, (tmp_path / "a.tif").open("r+b") as file:
        file.seek(tiff.pages[0].dataoffsets[0])
        file.write(bytes(50))
    image = open_image(tmp_path / "a.tif")
    np.testing.assert_array_equal(image.read(0, Window(32, 0, 150, 90)), planes[0, 32:])
    with pytest.raises(InputError, match="damaged pixel data"):
        image.read(0, Window(0, 0, 1, 1))


def test_tiles_left_out_of_a_sparse_file_are_zero(tmp_path):
    tiles = iter([np.ones((16, 16), "u2"), None])
    tifffile.imwrite(tmp_path / "a.tif", tiles, shape=(16, 32), dtype="u2", tile=(16, 16), compression="zlib")
    assert open_image(tmp_path / "a.tif").read(0, Window(0, 15, 1, 17)).tolist() == [[1, 0]]


@pytest.mark.parametrize("axes", ["CYX", "ZYX"])
def test_imagej_stacks_with_labels(tmp_path, planes, pixels_of, axes):
    tifffile.imwrite(tmp_path / "a.tif", planes, imagej=True, metadata={"axes": axes, "Labels": NAMES})
    image = open_image(tmp_path / "a.tif")
    assert image.names == NAMES
    np.testing.assert_array_equal(pixels_of(image), planes)


def test_imagej_past_4_gb(tmp_path):
    # The file is sparse on disk: only its last row is written.
    path, shape = tmp_path / "a.tif", (6, 20_000, 20_000)
    tifffile.imwrite(path, shape=shape, dtype="u2", imagej=True, truncate=True, byteorder=">")
    stored = tifffile.memmap(path)
    stored[5, -1, -3:] = 1, 2, 300
    stored.flush()
    image = open_image(path)
    assert path.stat().st_size > 2**32
    assert image.chunk == (64, 20_000)
    assert image.read(5, Window(19_999, 19_997, 20_000, 20_000)).tolist() == [[1, 2, 300]]


def test_qptiff_prefers_biomarkers_and_skips_other_images(tmp_path, planes, pixels_of):
    pages = [
        (planes[0], "FullResolution", "<Name>DAPI</Name><Biomarker/>"),
        (planes[1], "FullResolution", "<Name>Cy5</Name><Biomarker>CD3</Biomarker>"),
        (planes[2], "FullResolution", "<Name>Cy7</Name><Biomarker><Name>CD8</Name></Biomarker>"),
        (planes[3, :100], "Thumbnail", ""),
    ]
    with tifffile.TiffWriter(tmp_path / "a.qptiff") as writer:
        for plane, kind, rest in pages:
            root = "PerkinElmer-QPI-ImageDescription"
            xml = f'<?xml version="1.0" encoding="utf-16"?><{root}><ImageType>{kind}</ImageType>{rest}</{root}>'
            writer.write(plane, description=xml, metadata=None)
    image = open_image(tmp_path / "a.qptiff")
    assert image.names == ["DAPI", "CD3", "CD8"]
    np.testing.assert_array_equal(pixels_of(image), planes[:3])


@pytest.mark.parametrize(
    ("name", "names"),
    [
        ("105.tif", [None]),
        ("cropped_reactive_core.ome.tiff", [None] * 48),
        ("small_vectra.qptiff", ["DAPI", "FITC", "Cy3"]),
    ],
)
def test_real_files(shared_data, pixels_of, name, names):
    image = open_image(shared_data / "formats" / name)
    assert image.names == names
    np.testing.assert_array_equal(pixels_of(image).squeeze(), tifffile.imread(shared_data / "formats" / name))


def test_a_real_file_with_another_images_metadata(shared_data):
    with pytest.raises(InputError, match=r"truncated.*19 planes.*2 are present"):
        open_image(shared_data / "formats" / "rename_test.ome.tiff")
