# The main job on `quakes`: a density, a GAN, and how far its draws are from held-out rows.
library(discern)
set.seed(1)
rows <- sample(nrow(quakes), 700)
train <- quakes[rows, ]
test <- quakes[-rows, ]

kde <- fit_kde(train)
print(kde)
cat(sprintf("\nIts log-likelihood on held-out rows is %.2f a row.\n\n", logLik(kde, test) / 300))

gan <- fit_gan(train)
print(gan)

cat("\n== Held-out rows against the GAN's draws\n")
drawn <- discern(test, simulate(gan, 700))
print(drawn)

cat("\n== Held-out rows against the training columns, each shuffled on its own\n")
shuffled <- discern(test, as.data.frame(lapply(train, sample)))
print(shuffled)

png("demo.png", width = 1200, height = 760, res = 120)
plot(gan, data = test, columns = c("long", "lat", "depth"))
invisible(dev.off())
cat(sprintf(
  "\nTV from held-out rows: %.2f for the GAN, %.2f for shuffled columns. The plot is demo.png.\n",
  drawn$estimate[["tv"]], shuffled$estimate[["tv"]]
))
