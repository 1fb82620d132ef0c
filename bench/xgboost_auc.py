"""Prints XGBoost's cross-validated AUC for the column `real` of a CSV file of numbers.

The settings are those of the study that published TabDiff's figures.
"""
import sys

import pandas
import xgboost
from sklearn import metrics, model_selection

table = pandas.read_csv(sys.argv[1])
real = table.pop("real")
model = xgboost.XGBClassifier(
    n_estimators=300, max_depth=6, learning_rate=0.1, subsample=0.9, colsample_bytree=0.9
)
folds = model_selection.StratifiedKFold(5, shuffle=True, random_state=0)
chances = model_selection.cross_val_predict(model, table, real, cv=folds, method="predict_proba")
print(metrics.roc_auc_score(real, chances[:, 1]))
