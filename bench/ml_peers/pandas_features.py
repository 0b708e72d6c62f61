"""A vocabulary and a z-score: pandas_features.py INPUT OUTPUT. Prints the seconds."""

import sys
import time

import numpy as np
import pandas as pd
from sklearn.preprocessing import StandardScaler


def main() -> None:
    start = time.perf_counter()
    data = pd.read_parquet(sys.argv[1])
    # scikit-learn's OrdinalEncoder does not order by count, and works on Python objects.
    codes, words = pd.factorize(data["word"], sort=True)
    order = np.argsort(np.bincount(codes), kind="stable")[::-1]
    data["word"] = np.argsort(order)[codes]
    data["price"] = StandardScaler().fit_transform(data[["price"]])[:, 0].astype("f")
    pd.Series(words[order]).to_csv(sys.argv[2] + ".txt", index=False, header=False)
    data.to_parquet(sys.argv[2])
    print(time.perf_counter() - start)


if __name__ == "__main__":
    main()
