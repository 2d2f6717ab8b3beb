// A plugin written the usual Go way, as the benchmark's baseline.
package main

/*
#include <stdint.h>
#include <stdlib.h>

typedef struct { void *ptr; size_t len; } buffer;
typedef struct {
	uint32_t abi_version;
	void *ctx;
	int (*call)(void *, const char *, const uint8_t *, size_t, buffer *);
	void (*release)(void *, size_t);
} host_table;
typedef struct {
	uint32_t abi_version;
	int (*call)(char *, uint8_t *, size_t, buffer *);
	void (*release)(void *, size_t);
	void (*shutdown)(void);
} plugin_table;

extern int benchCall(char *, uint8_t *, size_t, buffer *);
extern void benchFree(void *, size_t);

static inline void fill(plugin_table *plugin) {
	plugin->abi_version = 1;
	plugin->call = benchCall;
	plugin->release = benchFree;
}

static inline void notify(host_table host, const char *method, const void *request, size_t len) {
	buffer reply = {0};
	host.call(host.ctx, method, request, len, &reply);
	host.release(reply.ptr, reply.len);
}
*/
import "C"

import (
	"encoding/json"
	"unsafe"
)

var host C.host_table

type envelope struct {
	OK     bool              `json:"ok"`
	Result json.RawMessage   `json:"result,omitempty"`
	Error  map[string]string `json:"error,omitempty"`
}

func main() {}

//export cliproxy_plugin_init
func cliproxy_plugin_init(from *C.host_table, plugin *C.plugin_table) C.int {
	host = *from
	C.fill(plugin)
	return 0
}

//export benchCall
func benchCall(method *C.char, request *C.uint8_t, length C.size_t, reply *C.buffer) C.int {
	var answer envelope
	result, err := handle(C.GoString(method), C.GoBytes(unsafe.Pointer(request), C.int(length)))
	if err == nil {
		answer.Result, err = json.Marshal(result)
	}
	if answer.OK = err == nil; !answer.OK {
		answer.Error = map[string]string{"message": err.Error()}
	}
	encoded, err := json.Marshal(answer)
	if err != nil {
		return 1
	}
	reply.ptr, reply.len = C.CBytes(encoded), C.size_t(len(encoded))
	return 0
}

//export benchFree
func benchFree(start unsafe.Pointer, _ C.size_t) {
	C.free(start)
}

func notifyHost(method string, request any) {
	encoded, err := json.Marshal(request)
	if err != nil {
		panic(err)
	}
	name, body := C.CString(method), C.CBytes(encoded)
	defer C.free(unsafe.Pointer(name))
	defer C.free(body)
	C.notify(host, name, body, C.size_t(len(encoded)))
}
