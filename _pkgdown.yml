template:
  bootstrap: 5

reference:
  - title: Estimate a density
    contents: [fit_kde, bandwidth, fit_mixture, fit_classifier_density]
