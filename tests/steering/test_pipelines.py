import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import make_pipeline

from dlda_jax import TextClusterer


def test_a_pipeline_gives_frames(corpus, fitted):
    # scikit-learn 1.6 keeps the index of a frame, but not of a series.
    texts = pd.DataFrame({"text": corpus[0]}, index=np.arange(120) + 7)
    pipeline = make_pipeline(TextClusterer(4, random_state=0)).set_output(transform="pandas")
    for frame in (pipeline.fit_transform(texts), pipeline.transform(texts)):
        assert frame.columns.tolist() == pipeline.get_feature_names_out().tolist()
        assert frame.index.equals(texts.index)
        np.testing.assert_array_equal(frame, fitted().embedding_)
    assert isinstance(pipeline[0].split(texts, 0).embedding_, np.ndarray)


def test_a_column_transformer_takes_a_column_by_name_or_in_a_list(corpus, fitted):
    table = pd.DataFrame({"text": corpus[0], "age": range(120)})
    for column in ("text", ["text"]):
        steps = [("words", TextClusterer(4, random_state=0), column)]
        columns = ColumnTransformer(steps, remainder="passthrough").set_output(transform="pandas")
        frame = columns.fit_transform(table)
        assert frame.columns[[0, -1]].tolist() == ["words__textclusterer0", "remainder__age"]
        np.testing.assert_array_equal(frame.iloc[:, :-1], fitted().embedding_)
        assert frame.equals(columns.transform(table))
