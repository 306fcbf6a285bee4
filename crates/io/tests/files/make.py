"""Writes the files of this folder, which only other programs can write.

It needs numpy, scipy, netCDF4, h5py, hdf5storage, pandas, openpyxl and the command `zstd`.
Each array counts up in row-major order. The larger files are gzipped.
"""

import bz2
import gzip
import io
import lzma
import os
import subprocess
from pathlib import Path

import h5py
import hdf5storage
import netCDF4
import numpy as np
import pandas as pd
import scipy.io
import scipy.sparse

X = np.arange(60.0).reshape(3, 5, 4)
SPARSE = scipy.sparse.csc_array(np.array([[0, 1, 0, 0], [4, 0, 0, 7.0]]))
TIMES = {
    "zoned": ("hours since 2020-01-01 02:00:00 +2:00", "standard", [0, 24]),
    "utc": ("milliseconds since 1970-01-01T00:00:00Z", "proleptic_gregorian", [0, 1000]),
    "noleap": ("days since 2020-2-28", "noleap", [0, 1]),
    "months": ("months since 1960-01-01", "360", [0.5, 13.5]),
    "unreal": ("days since 2001-01-01", "360_day", [57, 59]),
}


def pack(name):
    Path(f"{name}.gz").write_bytes(gzip.compress(Path(name).read_bytes(), mtime=0))
    Path(name).unlink()


def netcdf(name, kind):
    with netCDF4.Dataset(name, "w", format=kind) as file:
        for dimension, size in {"time": None, "lat": 5, "site": 4, "letter": 3, "end": 2}.items():
            file.createDimension(dimension, size)
        time = file.createVariable("time", "f8", "time")
        time.setncatts({"units": "hours since 2020-02-28 00:00:00 UTC", "bounds": "ends"})
        time[:] = [0, 24, 48]
        file.createVariable("ends", "f8", ("time", "end"))[:] = np.ones((3, 2))
        file.createVariable("lat", "f4", "lat")[:] = 50 + np.arange(5) / 10
        names = np.array(["Ayr", "Ely", "Rye", "Ba"], "S3").view("S1").reshape(4, 3)
        file.createVariable("name", "S1", ("site", "letter"))[:] = names
        rain = file.createVariable("rain", "i2", ("time", "lat", "site"), fill_value=-99, zlib=True)
        rain.setncatts({"scale_factor": 0.25, "add_offset": 10.0})
        rain[:] = np.ma.masked_equal(X, 7)
        rain.setncattr("valid_range", np.float32([0, 60]))
    pack(name)


def times():
    with netCDF4.Dataset("times.nc", "w", format="NETCDF3_CLASSIC") as file:
        for name, (units, calendar, values) in TIMES.items():
            file.createDimension(name, 2)
            time = file.createVariable(name, "f8", name)
            time.setncatts({"units": units, "calendar": calendar})
            time[:] = values
        file.createVariable("unwritten", "f4", "utc")[0] = 1
    pack("times.nc")


def cells(rows):
    array = np.empty((len(rows), len(rows[0])), object)
    for index in np.ndindex(array.shape):
        array[index] = rows[index[0]][index[1]]
    return array


def matlab():
    names = cells([["Eyre", "Oise", "Tarn"]])
    emission = np.arange(300.0, 305)
    data_set = {
        "data": X,
        "date": np.arange(6.0),
        "axisscale": cells([[np.zeros(0), ""], [emission, "Emission"], [np.arange(4) / 2, ""]]),
        "label": cells([[names, "River"], ["", ""], ["", ""]]),
        "title": cells([[""], [""], ["Delay"]]),
        "include": cells([[np.array([1.0, 3])], [np.arange(1.0, 6)], [np.arange(1.0, 5)]]),
    }
    runs = np.zeros(3, [("x", object)])
    for run, x in zip(runs, X, strict=True):
        run["x"] = x
    variables = {
        "eem": {"X": X.astype("f4"), "Em": emission, "files": names, "count": 3.0},
        "set": data_set,
        "runs": runs,
        "z": X[0] * 1j,
    }
    sptensor = {"subs": np.array([[2.0, 4], [1, 2], [2, 1]]), "vals": [[7.0], [1], [4]]}
    variables["listed"] = {name: np.array(x) for name, x in (sptensor | {"size": [2.0, 4]}).items()}
    scipy.io.savemat("v5.mat", variables | {"sparse": SPARSE}, do_compression=True)
    scipy.io.savemat("v4.mat", {"x": X[0], "sparse": SPARSE, "text": "ab"}, format="4")
    hdf5storage.savemat("v73.mat", variables, format="7.3", store_python_metadata=False)
    with h5py.File("v73.mat", "a") as file:
        group = file.create_group("sparse")
        group.attrs.update(MATLAB_class=np.bytes_("double"), MATLAB_sparse=np.uint64(2))
        group.update(data=SPARSE.data, ir=np.uint64(SPARSE.indices), jc=np.uint64(SPARSE.indptr))
    pack("v73.mat")


def others():
    with h5py.File("plain.h5", "w") as file:
        file.create_dataset("run/x", data=X, compression="gzip")
        file.create_dataset("huge", (30_000, 30_000), "f8", chunks=(10, 10))
        file.create_dataset("scale", data=np.arange(5.0)).make_scale()
    pack("plain.h5")
    for kind in ["csr", "csc", "coo", "dia", "bsr"]:
        matrix = SPARSE.tobsr((1, 2)) if kind == "bsr" else SPARSE.asformat(kind)
        scipy.sparse.save_npz(f"{kind}.npz", matrix)

    def zstd(data):
        return subprocess.run(["zstd"], input=data, capture_output=True, check=True).stdout

    np.save(saved := io.BytesIO(), X)
    for ending, compress in {"bz2": bz2.compress, "xz": lzma.compress, "zst": zstd}.items():
        streams = [saved.getvalue()[:200], saved.getvalue()[200:]]
        Path(f"x.npy.{ending}").write_bytes(b"".join(map(compress, streams)))
    header = {"descr": "<f8", "fortran_order": False, "shape": (40_000_000,)}
    np.lib.format.write_array_header_1_0(bomb := io.BytesIO(), header)
    Path("zeros.npy.bz2").write_bytes(bz2.compress(bomb.getvalue() + bytes(320_000_000)))


if __name__ == "__main__":
    os.chdir(Path(__file__).parent)
    netcdf("classic.nc", "NETCDF3_CLASSIC")
    netcdf("4.nc", "NETCDF4")
    times()
    matlab()
    others()

# Merged cells, as pandas writes the levels of an index.
levels = [["a", "b"], ["k", "l", "m"], range(2000, 2004)]
index = pd.MultiIndex.from_product(levels, names=["site", "gas", "year"])
entries = pd.Series(range(24), index, name="value")
with pd.ExcelWriter("merged.xlsx") as book:
    entries.to_excel(book, sheet_name="Down")
    entries.unstack(["gas", "year"]).to_excel(book, sheet_name="Across")
