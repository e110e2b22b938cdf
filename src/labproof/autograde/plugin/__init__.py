"""The classes that nbgrader itself calls, once `configure` has named them.

hook                         grading
feedback_grades, feedback    which feedback pages are made, and what they say
hidden_output, part_names, self_contained
                             the changes to one page
quick_html, page_tree, kept_results, stored_grades, all_cores, own_steps
                             making the pages of a class quickly
"""
