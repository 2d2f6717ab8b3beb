/* The C ABI between CLIProxyAPI and its native plugins. Each side frees what it allocated. */
#ifndef CLIPROXY_PLUGIN_H
#define CLIPROXY_PLUGIN_H

#include <stddef.h>
#include <stdint.h>

#define CLIPROXY_ABI_VERSION 1

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
    void *ptr;
    size_t len;
} cliproxy_buffer;

typedef struct {
    uint32_t abi_version;
    void *host_ctx;
    int (*call)(void *ctx, const char *method, const uint8_t *request, size_t len, cliproxy_buffer *reply);
    void (*free_buffer)(void *ptr, size_t len);
} cliproxy_host_api;

typedef struct {
    uint32_t abi_version;
    int (*call)(const char *method, const uint8_t *request, size_t len, cliproxy_buffer *reply);
    void (*free_buffer)(void *ptr, size_t len);
    void (*shutdown)(void);
} cliproxy_plugin_api;

/* The one export. Fills `plugin` and returns 0. */
int cliproxy_plugin_init(const cliproxy_host_api *host, cliproxy_plugin_api *plugin);

#ifdef __cplusplus
}
#endif

#endif
