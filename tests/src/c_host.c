/* A host in C, built against the SDK's header, so that no Rust stands on the host's side of the
 * ABI. It runs the commands in its arguments on a thread with a 1 MiB stack, which outlives
 * dlclose as Go's threads do. c_host.rs describes the commands. */

#define _GNU_SOURCE
#include <dlfcn.h>
#include <malloc.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "cliproxy_plugin.h"

#define LONGEST_LINE 4000
#define IS(text, literal) (strcmp(text, literal) == 0)

typedef struct {
    const char *method;
    cliproxy_buffer bytes;
} message;

static message answers[8], calls[256];
static int answer_count, call_count;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static long opened, closed;
static int holding, quiet;
/* The real host takes a stream's first chunks during the call itself. */
static _Thread_local int is_caller;

static void fail(const char *what) {
    fprintf(stderr, "c_host: %s\n", what);
    exit(2);
}

static message read_message(char **args) {
    FILE *file = fopen(args[2], "rb");
    if (!file) fail(args[2]);
    fseek(file, 0, SEEK_END);
    size_t len = ftell(file);
    rewind(file);
    /* Exactly this long, so that valgrind sees a read past the end. */
    void *ptr = len ? malloc(len) : NULL;
    if (len && (!ptr || fread(ptr, 1, len, file) != len)) fail(args[2]);
    fclose(file);
    return (message){args[1], {ptr, len}};
}

static int callback(void *ctx, const char *method, const uint8_t *request, size_t len, cliproxy_buffer *reply) {
    if (!ctx) fail("a callback during a probe");
    if (*(char *)ctx != 'c' || (len && request[len - 1] != '}')) fail("a damaged callback");
    pthread_mutex_lock(&lock);
    if (!quiet && IS(method, "host.log")) printf("log %.*s\n", (int)(len < LONGEST_LINE ? len : LONGEST_LINE), request);
    if (IS(method, "host.stream.close")) {
        closed++;
        holding = 0;
        pthread_cond_broadcast(&changed);
    }
    while (holding && !is_caller && IS(method, "host.stream.emit")) pthread_cond_wait(&changed, &lock);
    pthread_mutex_unlock(&lock);

    static char empty[] = "{\"ok\":true,\"result\":{}}";
    cliproxy_buffer answer = {empty, sizeof empty - 1};
    for (int i = 0; i < answer_count; i++)
        if (IS(method, answers[i].method)) answer = answers[i].bytes;
    *reply = (cliproxy_buffer){memcpy(malloc(answer.len), answer.ptr, answer.len), answer.len};
    return 0;
}

static void free_reply(void *ptr, size_t len) {
    (void)len;
    free(ptr);
}

static void call(cliproxy_plugin_api *plugin, message request, int print) {
    /* The host's buffer lives only as long as the call. */
    size_t len = request.bytes.len;
    uint8_t *copy = len ? memcpy(malloc(len), request.bytes.ptr, len) : NULL;
    cliproxy_buffer reply = {0};
    if (plugin->call(request.method, copy, len, &reply) || !reply.ptr) fail("no reply");
    free(copy);
    pthread_mutex_lock(&lock);
    if (print) printf("reply %.*s\n", (int)(reply.len < LONGEST_LINE ? reply.len : LONGEST_LINE), (char *)reply.ptr);
    int is_complete = memmem(reply.ptr, reply.len, "\"chunks\":[", 10) != NULL;
    opened += IS(request.method, "executor.execute_stream") && !memcmp(reply.ptr, "{\"ok\":true", 10) && !is_complete;
    while (!holding && closed < opened) pthread_cond_wait(&changed, &lock);
    pthread_mutex_unlock(&lock);
    plugin->free_buffer(reply.ptr, reply.len);
}

static void *run(void *arguments) {
    char **args = arguments;
    is_caller = 1;
    const char *path = *args++;
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (!library) fail(dlerror());
    __typeof__(cliproxy_plugin_init) *init = dlsym(library, "cliproxy_plugin_init");
    cliproxy_plugin_api plugin = {0};
    cliproxy_host_api *host = NULL;

    for (; *args; args++) {
        if (IS(*args, "init") || IS(*args, "probe")) {
            host = malloc(sizeof *host);
            *host = (cliproxy_host_api){CLIPROXY_ABI_VERSION, IS(*args, "init") ? strdup("c") : NULL, callback, free_reply};
            if (init(host, &plugin) || plugin.abi_version != CLIPROXY_ABI_VERSION) fail("init failed");
        } else if (IS(*args, "misuse")) {
            cliproxy_host_api future = {CLIPROXY_ABI_VERSION + 1, NULL, callback, free_reply};
            cliproxy_plugin_api unused;
            cliproxy_buffer reply;
            int refused = !!init(NULL, &unused) + !!init(host, NULL) + !!init(&future, &unused);
            refused += !!plugin.call(NULL, NULL, 0, &reply) + !!plugin.call("model.route", NULL, 0, NULL);
            plugin.free_buffer(NULL, 0);
            printf("refused %d\n", refused);
        } else if (IS(*args, "answer")) {
            answers[answer_count++] = read_message(args);
            args += 2;
        } else if (IS(*args, "call")) {
            calls[call_count] = read_message(args);
            call(&plugin, calls[call_count++], 1);
            args += 2;
        } else if (IS(*args, "repeat")) {
            long count = atol(args[1]), last = atol(args[2]);
            for (long i = 0; i < count; i++) call(&plugin, calls[call_count - last + i % last], 0);
            args += 2;
        } else if (IS(*args, "hold")) {
            holding = 1;
        } else if (IS(*args, "quiet")) {
            quiet = 1;
        } else if (IS(*args, "heap")) {
            /* A stream's thread frees its last bytes just after the close. */
            long least = -1;
            for (int i = 0; i < 20; i++, usleep(10000)) {
                long used = (long)mallinfo().uordblks + mallinfo().hblkhd;
                if (least < 0 || used < least) least = used;
            }
            printf("heap %ld\n", least);
        } else if (IS(*args, "cap")) {
            rlim_t bytes = atol(*++args) << 20;
            if (setrlimit(RLIMIT_DATA, &(struct rlimit){bytes, bytes})) fail("cannot cap memory");
        } else if (IS(*args, "shutdown")) {
            plugin.shutdown();
            free(host->host_ctx);
            free(host);
        } else if (IS(*args, "close")) {
            dlclose(library);
            printf("loaded %d\n", dlopen(path, RTLD_NOW | RTLD_NOLOAD) != NULL);
        } else {
            fail(*args);
        }
    }
    return NULL;
}

int main(int count, char **args) {
    if (count < 2) fail("usage: c_host LIBRARY COMMAND...");
    alarm(3600);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 1 << 20);
    pthread_t thread;
    if (pthread_create(&thread, &attributes, run, args + 1) || pthread_join(thread, NULL)) fail("no thread");
    /* Unlike getrusage, this does not count what the parent had before the exec. */
    char line[256];
    FILE *status = fopen("/proc/self/status", "r");
    for (long kib; fgets(line, sizeof line, status);)
        if (sscanf(line, "VmHWM: %ld", &kib) == 1) printf("peak %ld\n", kib);
    fclose(status);
    printf("opened %ld\nclosed %ld\n", opened, closed);
    return 0;
}
