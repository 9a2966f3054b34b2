/* Stands in for librknnrt.so, under the real rknn-toolkit-lite2.
 *
 * It plays a model of input (12, 64, 64, 4) and output (12, 2). Its "network" is the mean step
 * between neighbours in a row, for the first two channels: a wrong layout or type changes that.
 * FAULT in the environment is "init" or "run". The core mask that it is given goes to stdout.
 */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { BATCH = 12, SIDE = 64, CHANNELS = 4, OUTPUTS = 2 };
enum { FLOAT32 = 0, FLOAT16 = 1, NHWC = 1, NO_LAYOUT = 3 };
enum { COUNTS = 0, INPUT_TENSOR = 1, OUTPUT_TENSOR = 2, VERSIONS = 5 };

struct tensor { uint32_t index, rank, dims[16]; char name[256]; uint32_t count, bytes, layout, type; };
struct input { uint32_t index; float *data; uint32_t bytes; uint8_t raw; uint32_t type, layout; };
struct output { uint8_t as_float, allocated; uint32_t index; void *data; uint32_t bytes; };

static float image[BATCH][SIDE][SIDE][CHANNELS], answer[BATCH][OUTPUTS];

static int fails(const char *step) { return getenv("FAULT") && !strcmp(getenv("FAULT"), step); }

int rknn_init(uint64_t *context) { *context = 1; return fails("init") ? -6 : 0; }
int rknn_destroy(void) { return 0; }
int rknn_outputs_release(void) { return 0; }
int rknn_set_input_shapes(void) { return -1; }

int rknn_set_core_mask(uint64_t context, int mask) {
    printf("core mask %d\n", mask);
    return fflush(stdout);
}

int rknn_query(uint64_t context, int question, void *reply, uint32_t bytes) {
    memset(reply, 0, bytes);
    if (question == COUNTS)
        memcpy(reply, (uint32_t[]){1, 1}, 8);
    else if (question == INPUT_TENSOR)
        *(struct tensor *)reply = (struct tensor){
            0, 4, {BATCH, SIDE, SIDE, CHANNELS}, "input", sizeof image / 4, sizeof image / 2, NHWC, FLOAT16};
    else if (question == OUTPUT_TENSOR)
        *(struct tensor *)reply = (struct tensor){
            0, 2, {BATCH, OUTPUTS}, "output", sizeof answer / 4, sizeof answer / 2, NO_LAYOUT, FLOAT16};
    else if (question == VERSIONS) {
        strcpy(reply, "2.3.2 (stand-in@2025-01-01T00:00:00)");
        strcpy((char *)reply + 256, "0.9.8");
    } else
        return -1;
    return 0;
}

int rknn_inputs_set(uint64_t context, uint32_t count, struct input *given) {
    if (given->type != FLOAT32 || given->layout != NHWC || given->bytes != sizeof image || given->raw)
        return -5;
    memcpy(image, given->data, sizeof image);
    return 0;
}

int rknn_run(void) {
    if (fails("run"))
        return -1;
    for (int n = 0; n < BATCH; n++)
        for (int c = 0; c < OUTPUTS; c++) {
            double sum = 0;
            for (int y = 0; y < SIDE; y++)
                for (int x = 1; x < SIDE; x++)
                    sum += __builtin_fabs(image[n][y][x][c] - image[n][y][x - 1][c]);
            answer[n][c] = sum / (SIDE * (SIDE - 1));
        }
    return 0;
}

int rknn_outputs_get(uint64_t context, uint32_t count, struct output *wanted) {
    if (wanted->allocated)
        memcpy(wanted->data, answer, sizeof answer);
    else
        wanted->data = answer;
    wanted->bytes = sizeof answer;
    return 0;
}
