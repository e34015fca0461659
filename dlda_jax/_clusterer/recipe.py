"""The constants that shape a result. `python -m bench.quality ablation` changes the main ones.

Limits on work, such as the sizes of samples, stand beside the code that they bound.
"""

# Word vectors. Words move to their texts, and texts to their words, this many times.
ROUNDS = 3
# How much of a text's own topics stays in its position after the first round.
ANCHOR = 0.5
# The weight of an imagined neutral text, which keeps a rare word's vector short.
SHRINKAGE = 0.3
# The power of a word's use in the short texts: common, specific words name the clusters.
COMMONNESS = 0.4
# That use is counted among at most this many texts, or rarer words would fade as a corpus grows.
COMMON_AMONG = 5_000
# Long texts on a block of topics count in full if the short texts use it this much as often.
FULL_USE = 0.5

# An encoder's vector counts this much beside the word vectors.
ENCODER_WEIGHT = 1.5

# Clusters. Pieces are joined by each of these rules: the power of their distance in words, the
# power of their size, and the rounds of k-means after it. Ward's rule suits equal sizes. The others
# let one large subject's pieces join first, and more k-means would cut that up again.
LINKAGES = ((0.0, 1.0, 4), (2.0, 0.5, 1), (2.0, 0.25, 1))
# A partition's score is its silhouette, plus and minus these multiples of two checks by chance.
EVIDENCE_WEIGHT = 0.1
PARTING_WEIGHT = 1.5
# Two or three broad families have a good silhouette, and would hide the subjects within them.
FAMILY_WEIGHT = 1.0
# The share of a text's words that come from no cluster in particular.
BACKGROUND = 0.1
# The nearest neighbours that a partition should not part, in a sample of some thousands.
NEIGHBORS = 12

# Themes join clusters by their words, and by their centres with this weight. They hardly mind size.
THEME_CENTER_WEIGHT, THEME_SIZE_POWER = 0.3, 0.05

# Structure counts as real this many standard deviations beyond that of shuffled words.
STRUCTURE_DEVIATIONS = 4.0

# An outlier scores below this quantile of shuffled texts, and this one of the fitted texts.
CHANCE_QUANTILE, MOST_OUTLIERS = 0.6, 0.06
# With an encoder, a text that has no word of its cluster still gets this match.
LEAST_MATCH = 0.05

# Updates. The rates, against its usual one, at which a word of a new subject may arrive.
SURGES = (4.0, 40.0)
# An update on known subjects finds a new one with at most this chance, times its share of texts.
FALSE_ALARMS = 0.1
# Groups of surging words are one subject if their contexts have a mean cosine above this.
SAME_SUBJECT = 0.1
# The lengths, beside a text's features of 1, of a new word's vector and of a subject's usual text.
NEW_WORD_WEIGHT, SUBJECT_WEIGHT = 0.5, 2.2

# Corrections. A text that was not corrected keeps its cluster with this weight, against 1. It
# counts for more beside errors alone, which leave out all that was right.
BESIDE_SAMPLE, BESIDE_ERRORS = 0.013, 0.04
# The penalty on the squares of what the corrections change.
CORRECTION_PENALTY = 0.05

# A clause shows a further subject if it scores this multiple of the outliers' threshold, and its
# cosine with that cluster leads by this much.
CLAUSE_SCORE, CLAUSE_LEAD = 0.7, 0.4
