/* A program in the style of CUDA 3.2, which knows nothing of isoctx. Its argument selects one of these parts.
 */
#ifndef OLD_H
#define OLD_H

#ifdef __cplusplus
extern "C" {
#endif

void check_thread_calls(void);
void check_names(void);
void check_bad_names(void);
void check_properties(void);
void check_c(void);
void check_products(void);
void check_transposes(void);
void check_bad_sizes(void);
void check_cublas(void);

void expect(int holds, const char* what, const char* file, int line);
#define EXPECT(condition) expect(condition, #condition, __FILE__, __LINE__)
#define CALL(call) EXPECT((call) == 0)

#ifdef __cplusplus
}
#endif

#endif
