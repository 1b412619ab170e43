"""Exporting a model, and running the C or the ONNX on raw rows."""

import shutil
import subprocess

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest

import depthsep

STRICT = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Wshadow", "-Werror", "-O1"]

# Reads rows as lines: its numbers first, and then its labels.
MAIN = r"""
#include "my net.h"
#include "my net.h"
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
static char line[MY_NET_LABELS + 1][500];
static char *next(int i) {
    if (!fgets(line[i], 500, stdin)) exit(0);
    line[i][strcspn(line[i], "\n")] = 0;
    return line[i];
}
int main(void) {
    double numbers[MY_NET_NUMBERS + 1];
    const char *labels[MY_NET_LABELS + 1];
    for (int i = 0; my_net_number_columns[i]; i++) puts(my_net_number_columns[i]);
    for (int i = 0; my_net_label_columns[i]; i++) puts(my_net_label_columns[i]);
    for (;;) {
        for (int i = 0; my_net_number_columns[i]; i++) numbers[i] = strtod(next(0), 0);
        for (int i = 0; my_net_label_columns[i]; i++) labels[i] = *next(i) ? line[i] : 0;
#ifdef MY_NET_CLASSES
        double probabilities[MY_NET_CLASSES];
        int chosen = my_net_predict(numbers, labels, probabilities);
        if (chosen != my_net_predict(numbers, labels, 0)) return 1;
        for (int i = 0; i < MY_NET_CLASSES; i++) printf("%.17g\t", probabilities[i]);
        puts(my_net_classes[chosen]);
#else
        printf("%.17g\n", my_net_predict(numbers, labels));
#endif
    }
}
"""


def as_fed(column):
    if column.dtype.kind == "M":
        return ((column - pd.Timestamp(0)) / pd.Timedelta(1, "s")).to_numpy()
    return (
        column.to_numpy(float) if column.dtype.kind in "if" else column.fillna("").to_numpy(object)
    )


def through_c(folder, rows, *flags, precision="double"):
    if not shutil.which("cc"):
        pytest.skip("there is no C compiler")
    depthsep.export(folder, "c", folder / "my net.h", precision=precision)
    (folder / "main.c").write_text(
        MAIN.replace("double", "float") if precision == "float" else MAIN
    )
    subprocess.run(["cc", *STRICT, *flags, "main.c", "-o", "main"], cwd=folder, check=True)

    def run(text):
        done = subprocess.run(
            [folder / "main"], input=text.encode(), capture_output=True, check=True
        )
        return done.stdout.decode().splitlines()

    names = run("")
    cells = np.column_stack([as_fed(rows[name]).astype(object) for name in names])
    lines = run("".join(f"{cell}\n" for cell in cells.ravel()))[len(names) :]
    fields = np.array([line.split("\t") for line in lines])
    return fields[:, -1], fields[:, :-1].astype(float)


def through_onnx(folder, rows, precision="double"):
    depthsep.export(folder, "onnx", folder / "net.onnx", precision=precision)
    onnx.checker.check_model(folder / "net.onnx", full_check=True)
    session = onnxruntime.InferenceSession(folder / "net.onnx")
    feed = {each.name: as_fed(rows[each.name]) for each in session.get_inputs()}
    if precision == "float":
        feed = {name: v if v.dtype == object else v.astype(np.float32) for name, v in feed.items()}
    predictions, *probabilities = session.run(None, feed)
    return predictions, probabilities[0] if probabilities else None
