"""The stemmer that MLlib lacks. Saved pipelines record this module's and the class's names."""

from functools import lru_cache

from pyspark.ml import Transformer
from pyspark.ml.param.shared import HasInputCol, HasOutputCol
from pyspark.ml.util import DefaultParamsReadable, DefaultParamsWritable
from pyspark.sql import DataFrame
from pyspark.sql import functions as sql


class SnowballStemmer(
    Transformer, HasInputCol, HasOutputCol, DefaultParamsReadable, DefaultParamsWritable
):
    """Replaces each word in a column of word lists by its English Snowball stem."""

    def __init__(self, inputCol: str = "words", outputCol: str = "stems") -> None:
        super().__init__()
        self._set(inputCol=inputCol, outputCol=outputCol)

    def _transform(self, dataset: DataFrame) -> DataFrame:
        stemmers: list = []  # one for each task: a stemmer cannot be pickled

        # A nested function is pickled by value, so workers need PyStemmer but not this package.
        def stem_words(words: str) -> str:
            if not stemmers:
                import Stemmer

                # lru_cache is faster than PyStemmer's own cache.
                stemmer = Stemmer.Stemmer("english", maxCacheSize=0)
                stemmers.append(lru_cache(200_000)(stemmer.stemWord))
            return " ".join(map(stemmers[0], words.split()))

        # One string a row is serialised between Java and Python faster than a list of strings.
        joined_words = sql.array_join(self.getInputCol(), " ")
        stems = sql.udf(stem_words, "string", useArrow=False)(joined_words)
        return dataset.withColumn(self.getOutputCol(), sql.array_remove(sql.split(stems, " "), ""))
