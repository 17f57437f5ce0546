// The [task] and [optimizer] tables.

#include "config/schema/settings_registry.hpp"

namespace airsum::config {

void register_learning_settings(SettingsRegistry& registry, Settings& settings) {
  learning::TaskSettings& task = settings.task;
  registry.add("task.name", task.name,
               EnumType{{"regression", "softmax", "cnn", "resnet18", "torchscript"}},
               "Model to train",
               {.synonyms = {"model", "model_name", "architecture", "arch", "net", "network"}});
  registry.add(
      "task.data", task.data, PathType{},
      "A directory of IDX or CIFAR-10 files, or a CSV or .npy table. In a settings file, relative "
      "to that file. Auto: synthetic data for regression, otherwise Debian's Fashion-MNIST",
      {.scope = Scope::host,
       .synonyms = {"dataset", "dataset_name", "data_dir", "data_path", "data_root",
                    "data_cache_dir"}});
  registry.add("task.label", task.table.label, StringType{},
               "Label column of a table, by name or 1-based index. Auto: the last column",
               {.synonyms = {"label_column", "target", "target_column"}});
  registry.add("task.feature_columns", task.table.feature_columns, StringListType{},
               "Feature columns of a table, by name or 1-based index. Auto: all except the label "
               "and an unnamed index column",
               {.synonyms = {"columns", "usecols"}});
  registry.add("task.header", task.table.header, BooleanType{},
               "Whether a CSV file has a header row. Auto: detected; an ambiguous file is rejected",
               {.synonyms = {"has_header"}});
  registry.add("task.model", task.model, PathType{},
               "Model file for task.name = torchscript. In a settings file, relative to that file. "
               "Auto: none",
               {.scope = Scope::host, .synonyms = {"model_path", "model_file", "torchscript"}});
  registry.add(
      "task.processor", task.processor, EnumType{{"cpu", "cuda"}}, "Compute device of libtorch",
      {.scope = Scope::host,
       .synonyms = {"gpu", "cuda", "use_cuda", "use_gpu", "using_gpu", "num_gpus", "accelerator"}});
  registry.add(
      "task.batch", task.batch, IntegerType{1, 1'000'000},
      "Mini-batch size of each device. Auto: 100 for regression, otherwise 64",
      {.synonyms = {"batch_size", "local_batch_size", "train_batch_size", "minibatch_size", "bs"}});
  registry.add(
      "task.local_steps", task.local_steps, IntegerType{1, 100'000},
      "Local SGD steps (not epochs) per round at optimizer.rate; 1 is FedSGD, more is FedAvg",
      {.synonyms = {"local_epochs", "local_ep", "local_iterations", "local_updates", "fedavg",
                    "federated_optimizer"}});
  registry.add("task.dropout", task.dropout, NumberType{0, 0.99},
               "Dropout probability before the last layer of cnn and resnet18. Auto: 0.1 for "
               "resnet18, otherwise 0",
               {.synonyms = {"drop_rate"}});
  registry.add(
      "task.weight_decay", task.weight_decay, NumberType{0, 1000},
      "L2 regularisation coefficient of a classifier. Auto: 0.001 for resnet18, otherwise 0",
      {.synonyms = {"wd", "l2", "regularization", "regularisation"}});
  registry.add("task.weights", task.weights, EnumType{{"size", "equal"}},
               "Aggregation weights: proportional to each device's sample count (size), or equal",
               {.synonyms = {"client_weights", "aggregation_weights", "weighting"}});
  registry.add("task.evaluate_every", task.evaluate_every, IntegerType{1, 10'000'000},
               "Evaluation interval in rounds; the last round is always evaluated. Auto: 1 for "
               "regression, otherwise 10",
               {.synonyms = {"eval_every", "eval_interval", "eval_freq", "eval_steps",
                             "test_interval", "frequency_of_the_test"}});
  registry.add(
      "task.partition", task.partition, EnumType{{"even", "dirichlet", "skewed"}},
      "Data partition across devices: even is IID, dirichlet is non-IID (label skew), and skewed "
      "has unequal sizes (quantity skew). Auto: skewed for regression, otherwise dirichlet",
      {.synonyms = {"iid", "non_iid", "partition_method", "partitioner", "data_split",
                    "data_distribution", "heterogeneity"}});
  registry.add("task.dirichlet_alpha", task.dirichlet_alpha, NumberType{0.001, 1e6},
               "Dirichlet concentration parameter; smaller values give each device fewer classes",
               {.synonyms = {"alpha", "partition_alpha", "concentration"}});
  registry.add("task.samples", task.samples, IntegerType{1, 100'000'000},
               "Number of samples in the synthetic regression data",
               {.synonyms = {"num_samples", "n_samples", "dataset_size"}});
  registry.add("task.features", task.features, IntegerType{1, 2000},
               "Number of features, M, in the synthetic regression data",
               {.synonyms = {"num_features", "n_features", "input_dim", "dimension"}});

  learning::OptimizerSettings& optimizer = settings.optimizer;
  registry.add("optimizer.name", optimizer.name, EnumType{{"sgd", "adam"}}, "Server optimiser",
               {.synonyms = {"optimizer", "optimiser", "optim", "server_optimizer"}});
  registry.add("optimizer.rate", optimizer.rate, NumberType{1e-30, 1e30},
               "Learning rate. Auto: 0.001 with adam; 1/L for regression (L is the smoothness "
               "constant), 0.005 for resnet18, otherwise 0.1",
               {.synonyms = {"lr", "learning_rate", "server_lr", "server_learning_rate",
                             "step_size", "eta"}});
  registry.add("optimizer.momentum", optimizer.momentum, NumberType{0, 0.9999}, "Momentum of sgd",
               {.synonyms = {"server_momentum"}});
  registry.add("optimizer.beta1", optimizer.beta1, NumberType{0, 0.9999},
               "Adam's decay rate for the first moment", {.synonyms = {"betas"}});
  registry.add("optimizer.beta2", optimizer.beta2, NumberType{0, 0.999999},
               "Adam's decay rate for the second moment");
  registry.add("optimizer.epsilon", optimizer.epsilon, NumberType{1e-30, 1},
               "Added to Adam's denominator for numerical stability",
               {.synonyms = {"eps", "adam_epsilon"}});
}

}  // namespace airsum::config
