/* The C interface: models, predictions, Runners and profiles, for hosts in other languages. Link `tinyml::c`, the
 * shared library libtinyml_c. No function throws. One that fails leaves its results as they were, apart from setting a
 * new handle to null, and `tinyml_last_error` then says why. Each `_free` takes null too. */
#ifndef TINYML_C_API_H
#define TINYML_C_API_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
/* NOLINTBEGIN(modernize-use-using, readability-identifier-naming): this is C. */

/* Rises when a function or a struct changes in a way that breaks compiled callers. */
#define TINYML_C_API_VERSION 1
#define TINYML_MAX_RANK 8

typedef int32_t tinyml_status;
enum {
  TINYML_OK = 0,
  TINYML_VALUE_ERROR = 1, /* Also a null argument, and buffers that do not fit the specs. */
  TINYML_SHAPE_ERROR = 2,
  TINYML_TYPE_ERROR = 3,
  TINYML_INDEX_ERROR = 4,
  TINYML_STATE_ERROR = 5,
  TINYML_TRACE_ERROR = 6,
  TINYML_FILE_ERROR = 7,
  TINYML_MEMORY_ERROR = 8,
  TINYML_REJECTED_VALUE = 9, /* An op of a Runner refused its input, such as an id out of range. */
  TINYML_NOT_FOUND = 10,
  TINYML_OTHER_ERROR = 11
};

typedef int32_t tinyml_dtype;
enum { TINYML_BOOL = 0, TINYML_UINT8 = 1, TINYML_INT32 = 2, TINYML_INT64 = 3, TINYML_FLOAT32 = 4, TINYML_FLOAT64 = 5 };

typedef struct tinyml_spec {
  tinyml_dtype dtype;
  int32_t rank;
  int64_t shape[TINYML_MAX_RANK]; /* The batch axis is included. In a model's specs, -1 is any size. */
} tinyml_spec;

/* The caller's elements, row-major with no gaps, in the dtype of the spec. */
typedef struct tinyml_input {
  const void* data;
  size_t bytes;
} tinyml_input;

typedef struct tinyml_output {
  void* data;
  size_t bytes;
} tinyml_output;

/* The TINYML_C_API_VERSION that the library was built with. */
int32_t tinyml_c_api_version(void);
/* Such as "1.0.0". */
const char* tinyml_version(void);
/* The message of this thread's latest failure, which lasts until its next one. */
const char* tinyml_last_error(void);

/* Threads for loading, predicting, preparing and profiling; 0 restores the default. Runners use only the caller's. */
tinyml_status tinyml_set_num_threads(int32_t count);
/* See `tinyml::stop_blas_threads`. */
void tinyml_stop_blas_threads(void);
void tinyml_release_cached_memory(void);

/* Models. Any number of threads may use one. */

typedef struct tinyml_model tinyml_model;

/* Opens a Keras, TensorFlow.js or ONNX file for inference. */
tinyml_status tinyml_model_load(const char* path, tinyml_model** model);
/* The same for the content of a Keras or ONNX file, which is not needed after the call. */
tinyml_status tinyml_model_load_from_bytes(const void* bytes, size_t size, tinyml_model** model);
void tinyml_model_free(tinyml_model* model);

/* 0 for null. */
size_t tinyml_model_input_count(const tinyml_model* model);
size_t tinyml_model_output_count(const tinyml_model* model);
/* Either result may be null. The name lasts as long as the model. */
tinyml_status tinyml_model_input(const tinyml_model* model, size_t index, tinyml_spec* spec, const char** name);
tinyml_status tinyml_model_output(const tinyml_model* model, size_t index, tinyml_spec* spec, const char** name);
/* The index of the one with this name. If there is none, the status is TINYML_NOT_FOUND and the error lists them. */
tinyml_status tinyml_model_find_input(const tinyml_model* model, const char* name, size_t* index);
tinyml_status tinyml_model_find_output(const tinyml_model* model, const char* name, size_t* index);

/* What the file says of itself; see `tinyml::ModelMetadata`. No text is null, and each lasts as long as the model. */
typedef struct tinyml_metadata {
  const char* format;
  const char* producer;
  const char* description;
  const char* domain;
  int64_t version;
  size_t property_count;
} tinyml_metadata;

tinyml_status tinyml_model_metadata(const tinyml_model* model, tinyml_metadata* metadata);
/* Either result may be null. A value that is no string in the file is given as JSON. */
tinyml_status tinyml_model_property(const tinyml_model* model, size_t index, const char** key, const char** value);
/* Fails with TINYML_NOT_FOUND if there is no such key. */
tinyml_status tinyml_model_find_property(const tinyml_model* model, const char* key, const char** value);

/* Predictions, whose sizes need not be known ahead. Any number of threads may read one, and it may outlive its model.
 */

typedef struct tinyml_prediction tinyml_prediction;

/* Runs `Model::predict_all` on a copy of the inputs, which are in the model's order. */
tinyml_status tinyml_model_predict(const tinyml_model* model, const tinyml_spec* specs, const tinyml_input* inputs,
                                   size_t input_count, tinyml_prediction** prediction);
void tinyml_prediction_free(tinyml_prediction* prediction);

/* An output's spec, and its elements, which are row-major with no gaps and last as long as the prediction. Any of the
 * three results may be null. */
tinyml_status tinyml_prediction_output(const tinyml_prediction* prediction, size_t index, tinyml_spec* spec,
                                       const void** data, size_t* bytes);

/* Runners. One thread at a time may use one, and it may outlive its model. */

typedef struct tinyml_runner tinyml_runner;

/* Each run goes on where the last one ended along axis 1, so the blocks give what the whole sequence gives. */
#define TINYML_STREAMING 1u

/* Prepares the model for inputs of these specs. `flags` is 0 or TINYML_STREAMING. */
tinyml_status tinyml_runner_create(const tinyml_model* model, const tinyml_spec* inputs, size_t input_count,
                                   uint32_t flags, tinyml_runner** runner);
/* The same with TINYML_STREAMING, along this axis. The last two options are those of `tinyml::StreamOptions`, or 0 for
 * their defaults. */
tinyml_status tinyml_runner_create_stream(const tinyml_model* model, const tinyml_spec* inputs, size_t input_count,
                                          int32_t axis, int64_t attention_capacity, int64_t attention_window,
                                          tinyml_runner** runner);
/* Another with the same weights, and a copy of the state. */
tinyml_status tinyml_runner_clone(const tinyml_runner* runner, tinyml_runner** copy);
void tinyml_runner_free(tinyml_runner* runner);

tinyml_status tinyml_runner_output(const tinyml_runner* runner, size_t index, tinyml_spec* spec);
/* How many steps of zeros that output of a stream starts with, because the model looks ahead. */
tinyml_status tinyml_runner_delay(const tinyml_runner* runner, size_t index, int64_t* steps);

/* Unless they fail, the next three make no allocation, lock or system call. */
tinyml_status tinyml_runner_run(tinyml_runner* runner, const tinyml_input* inputs, size_t input_count,
                                const tinyml_output* outputs, size_t output_count);
tinyml_status tinyml_runner_reset_state(tinyml_runner* runner);
/* The Runner's own memory for its state, to save or to overwrite. */
tinyml_status tinyml_runner_state(tinyml_runner* runner, tinyml_output* state);

/* Profiles: the scope view, as a mean over the steps. Any number of threads may use one. */

typedef struct tinyml_profile tinyml_profile;

typedef struct tinyml_profile_values {
  int64_t nanoseconds;
  int64_t run_count;
  int64_t requested_bytes;
  int64_t peak_bytes;
  int64_t residual_bytes;
  int64_t output_bytes;
  int64_t parameters;
  int64_t float_ops;
} tinyml_profile_values;

/* Predicts on these inputs once to warm up, and then records `steps` times. */
tinyml_status tinyml_profile_record(const tinyml_model* model, const tinyml_spec* specs, const tinyml_input* inputs,
                                    size_t input_count, int32_t steps, tinyml_profile** profile);
/* Opens a file that `Profiler::save` or `tinyml profile --save` wrote. */
tinyml_status tinyml_profile_load(const char* path, tinyml_profile** profile);
void tinyml_profile_free(tinyml_profile* profile);

/* Nodes are listed parents first, from the root. Past the last, the name is null. It lasts as long as the profile. */
size_t tinyml_profile_node_count(const tinyml_profile* profile);
const char* tinyml_profile_node_name(const tinyml_profile* profile, size_t index);
/* A node's own numbers, and those with all below it; either may be null. `name` is in full, as "dense/MatMul". */
tinyml_status tinyml_profile_find(const tinyml_profile* profile, const char* name, tinyml_profile_values* own,
                                  tinyml_profile_values* total);

/* A time in nanoseconds, over the steps in which it was measured. */
typedef struct tinyml_profile_times {
  int64_t steps;
  int64_t least;
  int64_t median;
  int64_t p95;
  int64_t p999;
  int64_t worst;
} tinyml_profile_times;

/* Of a node with all below it. For "_ProfRoot", of the whole steps. */
tinyml_status tinyml_profile_find_times(const tinyml_profile* profile, const char* name, tinyml_profile_times* times);
/* How many runs of a Runner took longer than its deadline; 0 for null. */
int64_t tinyml_profile_deadline_misses(const tinyml_profile* profile);

/* Profilers of Runners. Any thread may read one while its Runner runs, and either may outlive the other. */

typedef struct tinyml_runner_profiler tinyml_runner_profiler;

/* Times the runs from now on, with no allocation, lock or system call in them. The Runner must not be running.
 * `deadline` is in nanoseconds, or 0 for none. */
tinyml_status tinyml_runner_profiler_create(tinyml_runner* runner, int64_t deadline, tinyml_runner_profiler** profiler);
void tinyml_runner_profiler_free(tinyml_runner_profiler* profiler);
/* The profile of all runs so far, each of which is a step. */
tinyml_status tinyml_runner_profiler_read(const tinyml_runner_profiler* profiler, tinyml_profile** profile);
/* That of the slowest run alone. It fails with TINYML_STATE_ERROR before the first. */
tinyml_status tinyml_runner_profiler_read_worst(const tinyml_runner_profiler* profiler, tinyml_profile** profile);

/* NOLINTEND(modernize-use-using, readability-identifier-naming) */
#ifdef __cplusplus
}
#endif

#endif
