find_package(pegtl REQUIRED)

bayes_layer(bayes_lang FOLDERS ${CMAKE_CURRENT_SOURCE_DIR} USES bayes_text)
target_link_libraries(bayes_lang PRIVATE $<BUILD_INTERFACE:taocpp::pegtl>)
